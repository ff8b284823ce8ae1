"""Entry points take dicts, data in memory and text, and say what is wrong with them."""

import json
import shutil
from collections import Counter

import numpy
import pandas
import pytest
from click.testing import CliRunner

import autoprompt
from autoprompt import InputError, Trajectory, Turn
from autoprompt.cli.main import main
from tests.support import tickets, world
from tests.support.tickets import Recorder, experiment


def test_a_classifier_is_tuned_from_a_dataframe_and_scored_by_its_accuracy(tmp_path):
    model, frame = Recorder(), pandas.DataFrame(tickets.rows())
    result = autoprompt.optimize(experiment(model, data=frame), tmp_path)
    tuned, samples = result.domains["custom"], autoprompt.load_table(result)
    assert (tuned.verdict, tuned.score, tuned.metric, tuned.prompt_format) == ("improved", 100, "exact_match", "text")
    assert {edit.when for edit in tuned.edits if edit.state == "kept"} == {("parcel",), ("password",)}
    assert {"role": "system", "content": tuned.prompt} in (messages[0] for messages in model.requests)
    assert all([m["role"] for m in messages] == ["system", "user"] for messages in model.requests)
    assert {messages[1]["content"] for messages in model.requests} <= set(frame["input"])

    truth = Counter(samples[samples["prompt"] == "seed"]["observation"])
    share, labels = 100 * truth["billing"] / truth.total(), tuned.seed.classification
    assert tuned.baseline == pytest.approx(share) == labels.accuracy
    assert labels.confusion == {team: {"account": 0, "billing": truth[team], "shipping": 0} for team in truth}
    assert (labels.majority_label, labels.majority_baseline) == (
        truth.most_common(1)[0][0],
        pytest.approx(100 * max(truth.values()) / truth.total()),
    )
    assert (labels.classes["billing"].precision, labels.classes["account"].precision) == (pytest.approx(share), None)
    assert "The majority baseline" in (tmp_path / "summary.txt").read_text()
    assert "Always answering" in (tmp_path / "report.html").read_text()
    assert "classification.macro_f1" in autoprompt.load_table(result, "domains")


class Example:
    """Like DSPy's: it has keys, and is no mapping."""

    def __init__(self, row):
        self.keys, self._row = row.keys, row

    def __getitem__(self, key):
        return self._row[key]


def test_every_form_of_data_gives_the_same_run(tmp_path):
    rows = tickets.rows(30)
    frame = pandas.DataFrame(rows).assign(seen=pandas.Timestamp("2020-01-01"), n=numpy.arange(30), gap=pandas.NA)
    forms = [
        rows,
        iter(rows),
        frame,
        frame.convert_dtypes(),
        [frame[:10], frame[10:]],
        list(map(Example, rows)),
        [Trajectory((Turn(row["input"], row["output"]),)) for row in rows],
        world.write_lines(tmp_path / "rows.jsonl", rows),
    ]
    results = [autoprompt.evaluate(experiment(data=data), tmp_path / str(n)) for n, data in enumerate(forms)]
    assert all(result.domains == results[0].domains and not result.warnings for result in results)
    assert results[0].domains["custom"].samples == 30


def test_splits_in_memory_are_kept_and_the_run_stands_alone(tmp_path):
    rows, seen = tickets.rows(90), set()

    def propose(briefing):
        seen.update(case.sample.input for case in briefing.cases)
        return tickets.propose(briefing)

    data = {"train": rows[:30], "validation": pandas.DataFrame(rows[30:60]), "test": rows[60:]}
    result = autoprompt.optimize(experiment(data=data, search={"proposer": propose}), tmp_path / "a")
    assert seen and seen <= {row["input"] for row in rows[:30]}
    assert set(autoprompt.load_table(result)["action"]) == {row["input"] for row in rows[60:]}
    moved = shutil.move(tmp_path / "a", tmp_path / "b")
    (moved / "outcomes.jsonl").unlink()
    assert autoprompt.optimize(moved, moved, replay=True) == result
    assert len(autoprompt.load_table(moved)) == 60
    assert CliRunner().invoke(main, ["export", "prompt", str(moved), "-o", str(tmp_path / "p.txt")]).exit_code == 0
    assert (tmp_path / "p.txt").read_text() == result.domains["custom"].prompt


def test_a_trajectory_keeps_a_domain_that_it_names(tmp_path):
    data = [Trajectory((Turn("a", "b"),)), Trajectory((Turn("c", "d"),), domain="terminal")]
    keys = experiment(lambda messages: "b", data=data, kind="world", domain="mine")
    assert {name: d.score for name, d in autoprompt.evaluate(keys, tmp_path).domains.items()} == {
        "mine": 100,
        "terminal": 0,
    }


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metrc": "x"}, r"experiment: metrc: unknown key. Did you mean 'metric'\?"),
        ({"metric": "exact"}, r"metric: there is no metric 'exact'.*Did you mean 'exact_match'\?"),
        ({"metric": {"name": "number", "tolerance": -1}}, "metric.tolerance: Input should be greater"),
        ({"metric": 5}, "metric: Input should be a valid string, not 5|there is no metric '5'"),
        ({"metric": lambda gold, pred, trace: 1}, r"metric: lambda cannot be called with \(sample, prediction\)"),
        ({"metric": "number"}, "number cannot score the sample whose input is 'Ticket.*holds no number"),
        ({"metric": None}, "models.judge is missing.*name a `metric`"),
        ({"metric": lambda sample, prediction: 50}, "lambda returned 50 on the sample.*from 0 to 1"),
        ({"metric": lambda sample, prediction: None}, "lambda returned None"),
        ({"metric": lambda sample, prediction: float("nan")}, "lambda returned nan"),
        ({"metric": lambda sample, prediction: 1 / 0}, r"metric: .*test_objects.py:\d+: ZeroDivisionError"),
        ({"metric": lambda sample, prediction: next(iter(()))}, "StopIteration"),
        ({"models": {"world": lambda: ""}}, r"models.world: lambda cannot be called with \(messages\)"),
        ({"models": {"world": Recorder}}, "models.world: Recorder is a class"),
        ({"models": {"world": "gpt"}}, "models.world: expected a dict here"),
        ({"models": {"world": {"function": "reply"}}}, "models.world.function: expected a Python function"),
        ({"models": {"world": {"function": tickets.reply, "temperature": 0}}}, r"with \(messages, temperature\)"),
        ({"models": {"world": lambda messages: ["a"]}}, r"models.world: lambda returned \['a'\]. Return"),
        ({"models": {"world": lambda messages: messages[9]}}, r"models.world: .*test_objects.py:\d+: IndexError"),
        ({"search": {"proposer": 5}}, "search.proposer: expected a Python function"),
        ({"search": {"proposer": lambda briefing: None}}, "search.proposer: lambda returned None"),
        ({"search": {"proposer": lambda briefing: briefing.x}}, r"search.proposer: .*:\d+: AttributeError"),
        ({"search": {"proposer": lambda briefing: [autoprompt.Edit(5)]}}, "`text` is 5"),
        ({"prompt": "prompt.txt"}, "prompt: .*looks like a file"),
        ({"prompt": 5}, "prompt: Input should be a valid string"),
        ({"template": "custom"}, "`prompt` and `template` both"),
        ({"prompt": None, "template": "You route tickets."}, "text goes under `prompt`"),
        ({"data": 5}, "data: this is no data, but int"),
        ({"data": {"input": ["a"]}}, r"For columns, give `pandas.DataFrame"),
        ({"data": pandas.Series(["a"])}, "data: this is one column"),
        ({"data": []}, "data: no trajectories"),
        ({"data": ["Help me.\nNow."]}, "data.0: a text here names a file"),
        ({"data": [{"input": "a", "output": "b"}, ("a", "b")]}, r"data\[1\]: expected a dict or a Trajectory"),
        ({"data": [{"text": "a"}]}, r"data\[0\]: a record with the keys text .* `columns: {input: …}`"),
        ({"data": [{"input": "a", "label": "b"}]}, "has no expected output.*columns are input, label"),
        ({"data": pandas.DataFrame({"input": ["a", None]})}, r"data\[1\]: `input` has no value"),
        ({"data": pandas.DataFrame([[1, 2]], columns=["input"] * 2)}, "data: two columns are called `input`"),
        ({"data": [Trajectory([("a", "b")])]}, r"data\[0\]: write it as Trajectory"),
        ({"data": {"train": [], "test": []}}, "data.validation: this key is required"),
        ({"columns": {"input": ["a", "b"]}}, "say how the columns make one message"),
        ({"user_message": "{{ input }}"}, "user_message: it names no column"),
        ({"user_message": "{input:>99}"}, "user_message: the field"),
        ({"user_message": "{input.__class__}"}, "columns looked for are `input._class_`"),
        ({"budget": {"usd": 1}}, "models.world.price: budget.usd needs the price of reply"),
    ],
)
def test_bad_input_names_the_place_and_the_cure(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        autoprompt.optimize(experiment(**keys), tmp_path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda out: autoprompt.optimize(tickets.rows(), out), "experiment: expected a dict or the path"),
        (lambda out: autoprompt.optimize("data: a\nkind: task", out), "experiment: expected a dict or the path"),
        (lambda out: autoprompt.optimize(experiment(), None), "out is missing"),
        (lambda out: autoprompt.optimize(experiment(), 3), "out: expected a path"),
        (lambda out: autoprompt.optimize(experiment(), out, workers="2"), "workers must be a whole number"),
        (lambda out: autoprompt.optimize(experiment(), out, reuse=[5]), "reuse: expected a path"),
        (lambda out: autoprompt.evaluate(experiment(), out, split="dev"), "no split 'dev'"),
        (lambda out: autoprompt.evaluate(experiment(), out, limit=-1), "limit must be"),
        (lambda out: autoprompt.check(experiment(), pilot="a"), "pilot must be"),
        (lambda out: autoprompt.compare(None, out), "a: expected a path"),
        (lambda out: autoprompt.load_result({}), "run: expected a path"),
        (lambda out: autoprompt.load_prompt(out, which="last"), "no prompt 'last'"),
        (lambda out: autoprompt.Reward(None), "experiment: expected a dict"),
        (lambda out: autoprompt.Simulator([]), "experiment: expected a dict"),
    ],
)
def test_bad_arguments_are_input_errors(tmp_path, call, message):
    with pytest.raises(InputError, match=message):
        call(tmp_path)


def test_an_experiment_can_be_dumped_and_loaded_again(tmp_path):
    first = autoprompt.load_experiment(experiment(metric=lambda sample, prediction: True))
    assert autoprompt.evaluate(first.model_dump(), tmp_path).score == 100


def test_a_metric_and_a_proposer_in_a_file_work_from_the_command_line(tmp_path, server):
    (tmp_path / "words.py").write_text("BAD = 'WRONG'")
    (tmp_path / "mine.py").write_text(
        "import words\n"
        "def right(sample, prediction):\n    return prediction != words.BAD, 'It is wrong.'\n"
        f"def propose(briefing):\n    return {list(world.HELPFUL.values())}\n"
    )
    search = {"proposer": "mine.py:propose", "notes": False}
    file = world.write_experiment(tmp_path, server.url, roles=("world",), metric="mine.py:right", search=search)
    words = ["optimize", str(file), "--out", str(tmp_path / "run"), "--json"]
    tuned = json.loads(CliRunner().invoke(main, words).stdout)["domains"]["terminal"]
    assert (tuned["verdict"], tuned["score"], tuned["metric"]) == ("improved", 100, "right")
    (tmp_path / "words.py").write_text("BAD = 'other'")
    assert "the metric changed" in CliRunner().invoke(main, words).stderr

    manifest = tmp_path / "run" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"id": "someone else's"}))
    with pytest.raises(InputError, match=r"would run .*mine.py:right"):
        autoprompt.Reward(tmp_path / "run")
