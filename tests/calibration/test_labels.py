import pytest

from autoprompt.calibration.human_agreement import check_scale
from autoprompt.calibration.labels import load_labels
from autoprompt.data.splits import Splits
from autoprompt.data.trajectory import Trajectory, Turn
from autoprompt.errors import InputError

OPEN, SEALED, *TWINS = (Trajectory((Turn("a", str(n)), Turn("b", "c")), id=name) for n, name in enumerate("7sxx"))


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "labels").write_bytes(text.encode(encoding))
    return load_labels(tmp_path / "labels", [Splits((OPEN,), tuple(TWINS), (SEALED,))])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('id,turn,prediction,score\n7,2,"x,\ny",4.5\ns,1,z,1\n7,1,later,\n', "utf-8"),
        ('Ratings;;;\r\n\r\nID;Turn;Prediction;Score\r\n7;2,0;"x,\r\ny";4,5\r\n;;;\r\n', "utf-8-sig"),
        (f'sample\tprediction\tscore\n{OPEN.key}:2\t"x,\ny"\t4.50E+00\n', "utf-16"),
        ('{"id": 7, "turn": 2, "prediction": "x,\\ny", "score": 4.5}', "utf-8"),
    ],
)
def test_scores_read_alike_however_they_were_saved(tmp_path, text, encoding):
    (rating,) = load(tmp_path, text, encoding).ratings
    assert (rating.case.sample, rating.case.text, rating.score) == (OPEN.samples()[1], "x,\ny", 4.5)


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
        (",1,x,4", "labels:2: this row names no turn"),
        ("s,1,x,4", "belong to the test split.*no labels to use"),
        ("7,1,x,80", "labels:2: the score 80 is outside 1 to 5.*label_scale"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        check_scale(load(tmp_path, f"id,turn,prediction,score\n{row}\n").ratings, (1, 5))
