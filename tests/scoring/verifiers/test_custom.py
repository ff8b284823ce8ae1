import pytest

from autoprompt.errors import InputError
from autoprompt.experiment import load_experiment
from autoprompt.scoring.scorer import load_scoring
from tests.support.judging import last_turn


async def score(folder, source, name="my_checks.py:check"):
    (folder / "my_checks.py").write_text(source)
    (folder / "experiment.yaml").write_text(f"data: unused.jsonl\njudging:\n  verifiers: {name}\n")
    scorer = load_scoring(load_experiment(folder / "experiment.yaml"), "terminal").scorer([])
    return await scorer.score(last_turn(("ls", "a")), "a", objective="rules", shortcut=True)


@pytest.mark.parametrize(
    ("result", "value", "critique"),
    [
        ("prediction == sample.observation", 100, ""),
        ("None", 100, ""),
        ("False", 0, "check: the check failed."),
        ("0.25, 'Too terse.'", 25, "check: Too terse."),
    ],
)
async def test_a_users_function_scales_the_rule_score(tmp_path, result, value, critique):
    scored = await score(tmp_path, f"def check(sample, prediction):\n    return {result}\n")
    assert (scored.value, scored.critique, scored.passed) == (value, critique, value == 100)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def check(:", r"my_checks.py:1: "),
        ("\nimport no_such_module", r"my_checks.py:2: ModuleNotFoundError"),
        ("def chekc(sample, prediction): ...", "no function 'check'"),
        ("def check(prediction): ...", r"def check\(sample, prediction\)"),
        ("async def check(sample, prediction): ...", "cannot be called"),
        ("def check(sample, prediction):\n    return 1 / 0", r"my_checks.py:2: ZeroDivisionError.*turn 1"),
        ("def check(sample, prediction):\n    return 80", "returned 80"),
        ("def check(sample, prediction):\n    return float('nan')", "returned nan"),
    ],
)
async def test_a_faulty_verifier_is_named_with_its_line(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        await score(tmp_path, source)


@pytest.mark.parametrize(
    ("name", "message"), [("my_checks.py", "yaml:3.*FILE.py:FUNCTION"), ("no.py:f", "no such file")]
)
async def test_a_faulty_name_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        await score(tmp_path, "", name)
