import pytest

from autoprompt.calibration.label_files import load_labels
from autoprompt.calibration.labels import case_key, check_scale
from autoprompt.data.trajectory import Trajectory, Turn
from autoprompt.errors import InputError
from autoprompt.experiment import load_experiment
from autoprompt.run.loading import load_inputs

OPEN, SEALED, *TWINS = (Trajectory((Turn("a", str(n)), Turn("b", "c")), id=name) for n, name in enumerate("7sxx"))


def domains():
    return load_inputs(load_experiment({"data": {"train": [OPEN], "validation": TWINS, "test": [SEALED]}})).domains


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "labels").write_bytes(text.encode(encoding))
    return load_labels([tmp_path / "labels"], domains())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('id,turn,prediction,score\n7,2,"x,\ny",4.5\n7,1,later,\n', "utf-8"),
        ('Ratings;;;\r\n\r\nID;Turn;Prediction;Score\r\n7;2,0;"x,\r\ny";4,5\r\n;;;\r\n', "utf-8-sig"),
        (f'sample\tprediction\tscore\n{OPEN.key}:2\t"x,\ny"\t4.50E+00\n', "utf-16"),
        ('{"id": 7, "turn": 2, "prediction": "x,\\ny", "score": 4.5}', "utf-8"),
    ],
)
def test_scores_read_alike_however_they_were_saved(tmp_path, text, encoding):
    (rating,) = load(tmp_path, text, encoding).ratings
    assert (rating.case.sample, rating.case.text, rating.score) == (OPEN.samples()[1], "x,\ny", 4.5)


def test_turn_may_be_left_out_only_where_every_trajectory_has_one(tmp_path):
    with pytest.raises(InputError, match="in a column `turn`"):
        load(tmp_path, "id,prediction,score\n7,x,4\n")
    single = [Trajectory((Turn(name, name),), id=name) for name in "789"]
    inputs = load_inputs(
        load_experiment({"data": {"train": single[:1], "validation": single[1:2], "test": single[2:]}})
    )
    (rating,) = load_labels([tmp_path / "labels"], inputs.domains).ratings
    assert rating.case.sample.label == "7:1"


def test_preferences_name_a_side_or_a_tie(tmp_path):
    rows = "".join(f"7,1,x,,{choice}\n" for choice in ("A", "2", "tie"))
    labels = load(tmp_path, f"id,turn,Prediction A,Prediction B,preference\n{rows}")
    assert [(pair.a.text, pair.b.text, pair.choice) for pair in labels.preferences] == [
        ("x", "", c) for c in (1, -1, 0)
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("7,3,x,4", "labels:2: the experiment's data has no '7, turn 3'"),
        ("x,1,x,4", "labels:2: 2 trajectories have"),
        ("7,1,x,good", "labels:2: `score` is 'good'"),
        ("7,1,x,nan", "labels:2: `score` is 'nan'"),
        ("7,,x,4", "labels:2: this row has no `turn`"),
        (",1,x,4", "labels:2: this row names no turn"),
        ("7,1,x,", "have no label.*no labels to use.*factuality"),
        ("7,1,x,80", "labels:2: the score 80 is outside 1 to 5.*label_scale"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        check_scale(load(tmp_path, f"id,turn,prediction,score\n{row}\n").ratings, (1, 5))


@pytest.mark.parametrize(
    "text",
    [
        "id,turn,prediction,Format,factuality score,Annotator,Comment\n7,1,x,5,2,Ana,wrong size\n",
        "sample;prediction;score;format;score_factuality;realism;rater;note\n7:1;x;;5;2;;Ana;wrong size\n",
        '{"id": 7, "turn": 1, "prediction": "x", "dimensions": {"format": 5, "Factuality": 2}, "rater": "Ana", '
        '"note": "wrong size", "score": NaN}',
    ],
)
def test_labels_by_dimension(tmp_path, text):
    (rating,) = load(tmp_path, text).ratings
    assert (rating.score, rating.dimensions) == (None, {"format": 5, "factuality": 2})
    assert (rating.rater, rating.note, rating.overall({"factuality": 2})) == ("Ana", "wrong size", 3)


def test_an_unknown_dimension_is_named(tmp_path):
    with pytest.raises(InputError, match="'accuracy' is not a dimension"):
        load(tmp_path, '{"id": 7, "turn": 1, "prediction": "x", "dimensions": {"accuracy": 5}}')


def test_each_file_is_a_person_and_a_named_persons_later_label_stands(tmp_path):
    files = {"ana.csv": "7,1,x,4,", "bo.csv": "7,1,x,2,", "old.csv": "7,1,x,1,Cy", "new.csv": "7,1,x,3,cy"}
    for name, row in files.items():
        (tmp_path / name).write_text(f"id,turn,prediction,score,rater\n{row}\n")
    (case,) = load_labels([tmp_path / name for name in files], domains()).by_case()
    assert {rating.rater: rating.score for rating in case.ratings} == {"ana": 4, "bo": 2, "cy": 3}


def test_a_second_pass_adds_to_the_first(tmp_path):
    text = 'id,turn,prediction,score,format,rater,note\n7,1,x,4,n/a,Ana,close\n7,1,x,-,"3,667",Ana,\n'
    (rating,) = load(tmp_path, text).ratings
    assert (rating.score, rating.dimensions, rating.note) == (4, {"format": 3.667}, "close")


def test_scores_from_another_scale_are_converted(tmp_path):
    (rating,) = load(tmp_path, "id,turn,prediction,scale,score,format\n7,1,x,0 to 10,5,10\n").ratings
    assert (rating.score, rating.dimensions) == (3, {"format": 5})


def test_what_a_spreadsheet_did_to_a_drawn_sheet_is_named(tmp_path):
    keys = [case_key(f"{OPEN.key}:1", text) for text in ("007", "x")]
    labels = load(tmp_path, f"id,turn,prediction,score,facts,case\n7,1,7,4,,{keys[0]}\n7,1,x,4,2,{keys[1]}\n")
    assert [rating.case.text for rating in labels.ratings] == ["x"]
    assert "'facts' is not a dimension" in labels.warnings[0] and "no longer the text" in labels.warnings[1]
