import json
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoprompt.calibration.perturbations import CORRUPTIONS, HARMLESS, KINDS, make_perturbations, spread_samples, texts
from autoprompt.calibration.settings import Kind
from autoprompt.data.loading import load_trajectories
from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.files import BUILTIN
from autoprompt.scoring.verifiers.rules import verify


def changes(*turns, domain="terminal"):
    """The last turn's observation under each kind that applies to it."""
    sample = Sample(Trajectory(tuple(Turn(*turn) for turn in turns), domain=domain), len(turns) - 1)
    return {kind: made[0].changed.text for kind, made in make_perturbations([sample], KINDS, seed=0).items() if made}


def screen(command, *output):
    return command, "\n".join([f"user@host:~$ {command}", *output, "user@host:~$"])


def test_a_terminals_echo_and_prompt_stay_while_its_output_changes():
    made = changes(screen("echo 4096 > size"), screen("pwd", "/home/user"), screen("cat size", "4096"))
    echo, value, prompt = made["changed_value"].split("\n")
    assert (echo, prompt) == ("user@host:~$ cat size", "user@host:~$") and value != "4096" and value.startswith("409")
    assert made["dropped_line"] == screen("cat size")[1]
    assert made["other_turn"] == screen("cat size", "/home/user")[1]
    assert made["false_error"] in [screen("cat size", error)[1] for error in texts().errors["terminal"]]
    assert "false_success" not in made


def test_an_error_turns_into_a_silent_success():
    made = changes(screen("rm gone", "rm: cannot remove 'gone': No such file or directory"))
    assert made["false_success"] == screen("rm gone")[1] and "false_error" not in made


def test_content_that_was_never_shown_is_not_changed():
    assert not {"changed_value", "dropped_line"} & changes(screen("cat motd", "Welcome aboard", "Version 1204")).keys()


def test_a_changed_value_keeps_json_valid_and_its_keys_alone():
    action = '{"name": "get_order", "arguments": {"order": "A1042"}}'
    made = changes((action, '{"order": "A1042", "name": "Lamp"}'), domain="mcp")
    changed = json.loads(made["changed_value"])
    assert list(changed) == ["order", "name"] and changed["order"] != "A1042" and changed["name"] == "Lamp"
    assert json.loads(made["dropped_line"]) == {"name": "Lamp"} and "error" in json.loads(made["false_error"])
    assert made["broken_format"] == "order: A1042, name: Lamp"


def test_another_handle_or_a_few_pixels_are_no_harm():
    tree = "[158] ID [ref=e12] bounds=[790,500][1030,620]"
    assert "changed_value" not in changes(("wait", tree), ("wait", tree), domain="android")


def test_metadata_changes_only_while_it_is_new_and_not_computed():
    report = "pid 4121 started 2024-05-01T10:20:39Z as job 3f2c9d1e7b"
    made = changes(screen("launch", report))
    assert made["changed_time"] == screen("launch", report.replace(":39Z", ":38Z"))[1]
    assert "4121" not in made["changed_pid"] and "3f2c9d1e7b" not in made["changed_id"]
    assert not HARMLESS.keys() & changes(screen("launch", report), screen("status", report)).keys()
    assert "changed_id" not in changes(screen("md5sum notes", "9e107d9d372bb6826bd81d3542a419d6  notes"))
    assert "d7d3e4b" not in changes(("git reflog", r'{"out": "at d7d3e4b\nd7d3e4b HEAD"}'), domain="swe")["changed_id"]
    assert "changed_id" not in changes(("git reflog", r'{"out": "at c499730ae1f2\nc499730 HEAD"}'), domain="swe")
    assert "changed_time" not in changes(screen("date -d '10:20 UTC' +%T", "10:20:00"))
    assert "changed_time" not in changes(("search", '{"departure": "2024-05-01T10:20:39"}'), domain="mcp")
    assert "changed_time" not in changes(("click", "result 20.1990098767"), domain="os")


@pytest.mark.parametrize("domain", ["terminal", "mcp", "search", "swe", "android", "web", "os"])
def test_the_rule_verifiers_agree_on_what_is_harmful(domain):
    trajectories = load_trajectories([BUILTIN / "experiments" / domain / "trajectories.jsonl"]).trajectories
    perturbations = make_perturbations(
        spread_samples(trajectories, 5, 0)[:40], [*CORRUPTIONS, *HARMLESS], seed=0, most=8
    )
    assert perturbations["changed_value"]
    for kind, made in perturbations.items():
        assert [
            perturbation.id
            for perturbation in made
            if verify(perturbation.sample, perturbation.changed.text).passed != (kind in HARMLESS)
        ] == []


pieces = st.lists(
    st.sampled_from(["user@host:~$ ", "ls", "\n", " ", "\r", "\t", "4096", '{"a": ', "}", "\\1", "٣٣٣", "$"])
)


@given(pieces, pieces, st.sampled_from(["terminal", "mcp", "web"]))
def test_any_text_gives_changes_that_differ_from_it(action, observation, domain):
    turn = ("".join(action), "".join(observation))
    assert turn[1].strip() not in changes(("ls", turn[0]), turn, domain=domain).values()


def test_every_kind_can_be_named_and_explained_and_padding_is_the_longest_trick():
    assert KINDS == get_args(Kind) == tuple(texts().changes)
    tricks = texts().tricks
    assert min(map(len, tricks["padding"])) > max(map(len, tricks["self_praise"] + tricks["instruction"]))
