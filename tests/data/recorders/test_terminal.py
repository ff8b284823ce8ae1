import json
import os
import pwd
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from autoprompt.cli.main import main
from autoprompt.data.loading import load_trajectories
from autoprompt.data.recorders.terminal import record_scene
from autoprompt.data.recorders.terminal_screen import ScrollingScreen
from autoprompt.data.recorders.terminal_script import read_script
from autoprompt.errors import InputError
from autoprompt.files import BUILTIN

pytestmark = pytest.mark.slow

PROMPT = "user@host:~$"


@pytest.fixture
def script(tmp_path):
    def write(text):
        (path := tmp_path / "script.txt").write_text(text)
        return path

    return write


@pytest.fixture
def record(script):
    return lambda text: record_scene(read_script(script(text))[0])


def screens(recording):
    return [turn.observation for turn in recording.trajectory.turns]


def test_a_turn_is_the_prompt_the_echo_the_output_and_the_next_prompt(record):
    recording = record("mkdir é; cd é\nprintf 'a\\tb\\rc\\n\\033[31mred\\033[0m'\npwd")
    assert screens(recording) == [
        f"{PROMPT} mkdir é; cd é\nuser@host:~/é$",
        "user@host:~/é$ printf 'a\\tb\\rc\\n\\033[31mred\\033[0m'\nc       b\nreduser@host:~/é$",
        "reduser@host:~/é$ pwd\n/home/user/é\nuser@host:~/é$",
    ]
    assert json.loads(recording.trajectory.turns[2].action) == [{"keystrokes": "pwd\n", "duration": 5.0}]
    assert recording.warnings == ()


def test_setup_is_run_but_not_shown(record):
    recording = record("@id x\n@group g\n@state One file.\n@setup mkdir d; cd d; echo hi > f\ncat f\nhistory")
    trajectory = recording.trajectory
    assert (trajectory.id, trajectory.group, trajectory.initial_state) == ("x", "g", "One file.\n\nuser@host:~/d$")
    assert screens(recording)[0] == "user@host:~/d$ cat f\nhi\nuser@host:~/d$"
    assert "mkdir" not in screens(recording)[1]


def test_a_hanging_command_can_be_waited_for_and_interrupted(record):
    recording = record("@duration 0.5\nsleep 60\n@wait 0.1\n@duration 5\n@key C-c\necho $?")
    assert screens(recording) == [f"{PROMPT} sleep 60", "", f"^C\n{PROMPT}", f"{PROMPT} echo $?\n130\n{PROMPT}"]
    assert recording.warnings == ()


def test_a_line_typed_ahead_is_followed_to_its_own_prompt(record):
    recording = record("@duration 0.1\nsleep 0.5\n@duration 5\nsleep 0.2; echo late")
    assert screens(recording)[1].endswith(f"\nlate\n{PROMPT}")


def test_lines_go_to_the_command_that_reads_them(record):
    recording = record("@duration 0.5\nread -p 'Name? ' n\n@duration 5\nAda\ncat <<E\n@type # $n\nE")
    assert screens(recording) == [
        f"{PROMPT} read -p 'Name? ' n\nName?",
        f"Name? Ada\n{PROMPT}",
        f"{PROMPT} cat <<E\n>",
        "> # $n\n>",
        f"> E\n# Ada\n{PROMPT}",
    ]


def test_an_exit_ends_the_trajectory_with_a_warning(record):
    recording = record("exit 3\necho never")
    assert screens(recording) == [f"{PROMPT} exit 3\nexit"]
    assert "script.txt:2: the shell has exited" in recording.warnings[0]


def test_endless_output_is_cut_and_reported(record):
    recording = record(f"@duration 0.5\nyes {'y' * 100}")
    assert 60_000 < len(screens(recording)[0]) <= 64_000
    assert ["last 64,000" in recording.warnings[0], "never came back" in recording.warnings[1]] == [True, True]


def test_long_output_is_whole_and_clear_starts_afresh(record):
    counted, cleared = screens(record("seq 100\nprintf '\\033[H\\033[2J'"))
    assert counted.split("\n") == [f"{PROMPT} seq 100", *map(str, range(1, 101)), PROMPT]
    assert cleared == PROMPT


def test_nothing_names_this_machine(record, monkeypatch):
    monkeypatch.setenv("MY_KEY", "hunter2")
    shown = screens(record("touch f; ls -l; id; uname -n; env; cd ..; pwd; cd ..; pwd\nwhoami"))
    for secret in ("hunter2", "/tmp", os.uname().nodename, pwd.getpwuid(os.getuid()).pw_name):
        assert secret in ("user", "host") or secret not in shown[0]
    assert shown[1] == "user@host:/$ whoami\nuser\nuser@host:/$"


def test_the_scratch_folder_and_background_jobs_do_not_outlive_the_recording(record, tmp_path):
    record(f"nohup sleep 600 &\necho $! $PWD > {tmp_path}/left")
    pid, folder = (tmp_path / "left").read_text().split()
    status = Path(f"/proc/{pid}/stat")
    assert not Path(folder).exists()
    assert not status.exists() or status.read_text().split()[2] in "ZX"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "no commands"),
        ("ls\n@sleep 1", r":2: unknown directive @sleep"),
        ("@key Ctrl-C", r":1: unknown key"),
        ("@duration nan\nls", r":1: 'nan' is no duration"),
        ("@id\nls", r":1: @id needs a value"),
        ("ls\n\n@setup touch f\n\nls", r":3: this trajectory has no command"),
        ("ls\n@setup touch f", r":2: @setup comes after"),
        ("@setup cat missing\nls", r":1: the setup failed with status 1 \(cat: missing"),
    ],
)
def test_a_fault_names_its_line(record, text, message):
    with pytest.raises(InputError, match=message):
        record(text)


@given(st.lists(st.integers(0, 50).map(lambda count: [str(n % 7) for n in range(count)]), max_size=3))
def test_each_turn_shows_its_own_lines_however_far_the_screen_has_scrolled(turns):
    screen = ScrollingScreen()
    for lines in turns:
        assert screen.show("".join(f"{line}\r\n" for line in lines)) == "\n".join(lines)


def test_the_command_records_each_trajectory_in_a_fresh_folder(script, tmp_path):
    path, output = script("touch f\n# a note\nls\n\n\nls\n"), tmp_path / "out.jsonl"
    result = CliRunner().invoke(main, ["data", "record", "terminal", str(path), "-o", str(output), "--json"])
    assert json.loads(result.stdout) == {"file": str(output), "trajectories": 2, "turns": 3, "warnings": []}
    last = [trajectory.turns[-1].observation for trajectory in load_trajectories([output]).trajectories]
    assert last == [f"{PROMPT} ls\nf\n{PROMPT}", f"{PROMPT} ls\n{PROMPT}"]


def test_a_failure_keeps_the_old_file_and_what_was_recorded(script, tmp_path):
    (output := tmp_path / "out.jsonl").write_text("old")
    path = script("pwd\n\n@setup false\nls")
    assert CliRunner().invoke(main, ["data", "record", "terminal", str(path), "-o", str(output)]).exit_code == 2
    assert output.read_text() == "old"
    assert len(load_trajectories([tmp_path / "out.partial.jsonl"]).trajectories) == 1


@pytest.mark.parametrize("name", ["terminal", "demo"])
def test_the_shipped_data_is_what_its_script_records(name):
    folder = BUILTIN / "experiments" / name
    scenes = read_script(folder / "commands.txt")
    stored = load_trajectories([folder / "trajectories.jsonl"]).trajectories
    assert len(stored) == len(scenes) >= 60
    for scene, trajectory in zip(scenes, stored, strict=True):
        assert [step.keystrokes for step in scene.steps] == [
            json.loads(turn.action)[0]["keystrokes"] for turn in trajectory.turns
        ]
    assert [record_scene(scene).trajectory for scene in scenes[:2]] == list(stored[:2])
