import pytest

from autoprompt.data.loading import load_trajectories, write_trajectories
from autoprompt.data.trajectory import Check, Trajectory, Turn
from autoprompt.errors import InputError
from tests.support.data_files import load, noted, pairs, record, write_jsonl

ONE = record(("ls", "a.txt"))


def test_every_field_round_trips(tmp_path):
    full = Trajectory(
        (Turn("a", ""), Turn("b", "c", ("user", "assistant"))),
        id="t",
        domain="search",
        group="g",
        initial_state="state",
        tools=({"name": "find"},),
        tools_inferred=True,
        instruction="steer",
        task="task",
        answer="42",
        checks=(Check(1, matches="^a"), Check(2, avoids="b+")),
        system_prompt="",
        targets=(1,),
        simulated=True,
    )
    write_trajectories(tmp_path / "a.jsonl", [full, Trajectory((Turn("a", "b"),))])
    assert load(tmp_path / "a.jsonl", allow_simulated=True).trajectories == (full, Trajectory((Turn("a", "b"),)))


def test_loose_records_are_understood(tmp_path):
    loose = {"ID": 7, "Domain": " MCP ", "group": 0, "tools": None, "Turns": [{"Action": {"é": 1}, "observation": [2]}]}
    (found,) = load(write_jsonl(tmp_path / "a.jsonl", loose)).trajectories
    assert (found.id, found.domain, found.group, pairs(found)) == ("7", "mcp", "0", [('{"é": 1}', "[2]")])


def test_gaps_and_numbers_as_pandas_writes_them(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", ONE | {"group": 7.0}, ONE | {"group": float("nan"), "task": float("nan")})
    assert [(found.group, found.task) for found in load(path).trajectories] == [("7", ""), (None, "")]


def test_the_experiments_domain_is_for_records_without_one(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", ONE, ONE | {"domain": "web"})
    assert [found.domain for found in load(path, domain="SQL").trajectories] == ["sql", "web"]


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ({"turns": []}, "turns: this list is too short"),
        ({"turns": "ls"}, "turns: .*list"),
        ({"turns": [{"action": "ls"}]}, "turns.1.observation: this key is required"),
        ({"turns": ["ls"]}, "turns.1: expected an object"),
        ({"turn": ONE["turns"]}, "a record with the keys turn is in no format"),
        (ONE | {"checks": [{"turn": 2, "matches": "a"}]}, "checks: there is no turn 2"),
        (ONE | {"checks": [{"turn": 1, "matches": "("}]}, "checks.1.matches: not a regular expression"),
        (ONE | {"checks": [{"turn": 1}]}, "checks.1: a check needs"),
        (ONE | {"checks": [{"turn": 1, "match": "a"}]}, "checks.1.match: unknown key"),
        (ONE | {"answer": ["a", "b"]}, "answer: .*string"),
        (ONE | {"targets": [0]}, "targets: there is no turn 0"),
        (ONE | {"domain": "../up"}, "'../up' cannot name a domain"),
        (ONE | {"simulated": True}, "this episode is simulated.*allow_simulated"),
    ],
)
def test_a_broken_record_is_named(tmp_path, broken, message):
    with pytest.raises(InputError, match=f"a.jsonl:2: {message}"):
        load(write_jsonl(tmp_path / "a.jsonl", ONE, broken))


def test_a_misspelt_key_is_reported(tmp_path):
    loaded = load(write_jsonl(tmp_path / "a.jsonl", ONE | {"gruop": "g", "metadata": {}}))
    assert noted(loaded) == {"Records whose key 'gruop' (did you mean 'group'?) is ignored": 1}


def test_folders_and_globs_read_each_file_once_and_say_what_they_pass_over(tmp_path):
    folder = tmp_path / "runs [old]"
    first = write_jsonl(folder / "a.jsonl", ONE)
    write_jsonl(folder / "deep" / "b.JSON", record(("pwd", "/")))
    write_jsonl(folder / ".git" / "c.json", record(("id", "0")))
    write_jsonl(folder / "settings.json", {"theme": "dark"})
    (folder / "notes.txt").write_text("hello")
    loaded = load_trajectories([folder, first, folder / "*.jsonl"])
    assert [pairs(found) for found in loaded.trajectories] == [[("ls", "a.txt")], [("pwd", "/")]]
    assert sorted(note.first for note in loaded.notes) == [str(folder / "notes.txt"), str(folder / "settings.json")]


@pytest.mark.parametrize(
    ("name", "message"),
    [("b.jsonl", "no such file"), ("*.csv", "no file matches"), ("a.jsonl", "no records"), (".", "no trajectories")],
)
def test_nothing_to_read_is_refused(tmp_path, name, message):
    write_jsonl(tmp_path / "a.jsonl")
    with pytest.raises(InputError, match=message):
        load(tmp_path / name)
