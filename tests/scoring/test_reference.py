import pytest

from autoprompt.data.rows import row_sample, to_row
from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.errors import InputError
from autoprompt.scoring.reference import load_reference
from tests.support.bench import MARKER, USER_PROMPT, make_checkout, make_row


def test_the_checkout_is_read_and_never_run(tmp_path):
    source = f"""
open({str(tmp_path / "ran")!r}, "w")
JUDGE_USER_PROMPT = "earlier"
JUDGE_USER_PROMPT: str = ("\\d " "{{predicted_observation}}")
def other():
    JUDGE_USER_PROMPT = "local"
"""
    prompt = load_reference(make_checkout(tmp_path / "repo", source), "mcp")
    assert prompt.user == "\\d {predicted_observation}" and not (tmp_path / "ran").exists()


def test_a_first_turn_has_no_context_and_markers_go_as_in_the_script(tmp_path):
    row = make_row(current_prompt="", response=[f"{MARKER} kept {MARKER}"])
    _, user = load_reference(make_checkout(tmp_path), "terminal").messages(row_sample(row, ""), f"a{MARKER}b{MARKER} ")
    assert user.content.split("|")[:4] == [
        "",
        f"# Current Turn:\n\n{row['prompt'][0]}",
        "**World Model Output (Simulated):**\n```\nab\n```",
        f"**Ground Truth (Real Output):**\n```\nkept {MARKER}\n```",
    ]


def test_a_plain_trajectory_is_judged_as_its_exported_row_would_be(tmp_path):
    prompt = load_reference(make_checkout(tmp_path), "terminal")
    sample = Sample(Trajectory((Turn("ls", "a.txt"), Turn("pwd", "/root"))), 1)
    assert prompt.messages(sample, "/") == prompt.messages(row_sample(to_row(sample, ""), ""), "/")


def test_the_hash_is_of_the_content(tmp_path):
    here, there = make_checkout(tmp_path / "a"), make_checkout(tmp_path / "b")
    other = make_checkout(tmp_path / "c", f"JUDGE_USER_PROMPT = {USER_PROMPT + '!'!r}")
    assert load_reference(here, "mcp").hash == load_reference(there, "mcp").hash
    assert len({load_reference(*where).hash for where in ((here, "mcp"), (here, "terminal"), (other, "mcp"))}) == 3


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("OTHER = 1", "is not set here"),
        ("\ndef (", r"task_configs.py:2: not valid Python"),
        ("JUDGE_USER_PROMPT = make()", "is computed"),
        ("JUDGE_USER_PROMPT = '{predicted_observation}'\nJUDGE_USER_PROMPT += 'x'", r"py:2: .* is computed"),
        ("JUDGE_USER_PROMPT = '{context.__class__}'", "has the field 'context.__class__'"),
        ("JUDGE_USER_PROMPT = '{context:>99}'", "has the field"),
        ("JUDGE_USER_PROMPT = '{context'", "Double each brace"),
        ("JUDGE_USER_PROMPT = '{context}'", "never shows the judge the prediction"),
    ],
)
def test_refuses_a_prompt_that_is_not_plain_data(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        load_reference(make_checkout(tmp_path, source), "mcp")


def test_refuses_a_folder_that_is_no_checkout(tmp_path):
    with pytest.raises(InputError, match="Name the root of a checkout"):
        load_reference(tmp_path, "mcp")
