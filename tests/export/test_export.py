import hashlib
import json
import shutil
from collections import Counter

import jinja2
import pytest

from autoprompt import InputError, RunError, Simulator, evaluate, load_experiment, optimize, sweep
from autoprompt.data.splits import load_splits
from autoprompt.errors import LimitReachedError
from autoprompt.export.prompt import export_prompt
from autoprompt.export.sft import export_sft
from autoprompt.export.training import export_cpt, export_rl
from tests.support.server import Answer, Fault, ScriptedServer
from tests.support.world import HELPFUL, judge, requests_to, respond, system_of, trajectories, write_experiment

pytestmark = pytest.mark.slow


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def evaluated(folder, server, **keys):
    evaluate(write_experiment(folder, server.url, **keys), folder / "run", limit=1)
    server.requests.clear()
    return folder / "run"


def open_ids(folder):
    splits = load_splits(load_experiment(folder / "experiment.yaml"))
    assert splits.test
    return {one.id for one in splits.train + splits.validation}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    (folder / "seed.txt").write_text('A terminal. {"a": {{1}}} {% x %}\n\n{tool_definitions}\n')
    with ScriptedServer(respond) as server:
        optimize(write_experiment(folder, server.url, objective="rules"), folder / "run")
    return folder / "run", system_of(server.requests[-1])


def test_the_exported_prompt_renders_as_what_was_tested(tuned, tmp_path):
    run, tested = tuned
    assert HELPFUL["upper"] in tested
    export_prompt(run, tmp_path / "best.txt")
    assert (tmp_path / "best.txt").read_text().replace("{tool_definitions}", "") == tested
    assert "{tool_definitions}" in (tmp_path / "best.txt").read_text()
    export_prompt(run, tmp_path / "best.j2")
    provenance = json.loads((tmp_path / "best.j2.provenance.json").read_text())
    template = jinja2.Template((tmp_path / "best.j2").read_text(), **provenance["jinja"])
    assert template.render(tool_definitions="") == tested
    assert provenance["sha256"] == hashlib.sha256((tmp_path / "best.j2").read_bytes()).hexdigest()
    assert (provenance["test"]["verdict"], provenance["world"]) == ("improved", {"model": "world"})


def test_a_sweeps_winner_comes_with_its_settings_and_variables(tmp_path, server):
    (tmp_path / "own.j2").write_text("{{ rule }}")
    server.respond = lambda body: respond(body) if body.get("temperature") == 0.5 else "WRONG"
    space = {"temperature": [0.5, 1.0], "variables": {"rule": ["None.", HELPFUL["upper"]]}}
    keys = {"template": "own.j2", "variables": {"rule": "None."}, "objective": "rules", "sweep": space}
    sweep(write_experiment(tmp_path, server.url, **keys), tmp_path / "run")
    assert export_prompt(tmp_path / "run", tmp_path / "best.txt").world == {"model": "world", "temperature": 0.5}
    assert (tmp_path / "best.txt").read_text() == HELPFUL["upper"]
    with Simulator(tmp_path / "run") as simulator:
        assert simulator.step("upper abc") == "ABC"


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("{% if initial_state %}State: {{ initial_state }}{% endif %}", "varies by trajectory .initial_state"),
        ("{# retrieve: 1 per turn #}\n{{ demonstrations }}", "retrieves demonstrations"),
        ("Write {tool_definitions} as it is.", "in braces"),
    ],
)
def test_plain_text_says_why_it_cannot_hold_a_prompt(tmp_path, server, source, why):
    (tmp_path / "own.j2").write_text(source)
    records = [{**record, "initial_state": record["id"]} for record in trajectories(4)]
    run = evaluated(tmp_path, server, records=records, template="own.j2")
    with pytest.raises(InputError, match=why):
        export_prompt(run, tmp_path / "best.txt", force=True)
    assert not (tmp_path / "best.txt").exists()


def test_logic_that_never_varied_is_resolved_in_plain_text(tmp_path, server):
    records = [{**record, "initial_state": "~$"} for record in trajectories(2)]
    evaluate(write_experiment(tmp_path, server.url, records=records, template="terminal"), tmp_path / "run", limit=1)
    provenance = export_prompt(tmp_path / "run", tmp_path / "best.txt", force=True)
    assert (tmp_path / "best.txt").read_text() == system_of(server.requests[0])
    assert "no slot for initial_state" in provenance.notes[-1]


def test_cpt_keeps_every_informative_turn_and_few_echoes(tmp_path, server):
    records = trajectories(150, turns=1)
    for record in records:
        echo = f"twice {record['id']} stays as it is"
        record["turns"].insert(0, {"action": echo, "observation": echo})
    run = evaluated(tmp_path, server, records=records)
    result, ids = export_cpt(run, tmp_path / "cpt.jsonl"), open_ids(tmp_path)
    exported = rows(tmp_path / "cpt.jsonl")
    echoes = [row for row in exported if row["turn"] == 1]
    assert 0 < len(echoes) < 0.15 * len(ids)
    assert result.domains["terminal"].dropped["masked echo"] == len(ids) - len(echoes)
    assert {row["trajectory"] for row in exported} <= ids
    twice = {r["id"]: r["turns"][1] for r in records if r["id"] in ids and r["turns"][1]["action"].startswith("twice")}
    seconds = {row["trajectory"]: row for row in exported if row["turn"] == 2}
    for name, turn in twice.items():
        row = seconds[name]
        assert row["completion"][0]["content"].split("\n")[1] == turn["observation"]
        assert "stays as it is" in row["prompt"][2]["content"]
        assert [message.get("weight") for message in row["messages"]] == [None, None, 0, None, 1]
        assert [message.get("loss") for message in row["messages"]] == [None, None, False, None, True]


@pytest.mark.parametrize("history", [None, 25])
def test_whole_trajectories_have_the_same_mask(tmp_path, server, history):
    run = evaluated(tmp_path, server, records=trajectories(12, turns=5), max_history_chars=history)
    export_cpt(run, tmp_path / "turns.jsonl")
    whole = export_cpt(run, tmp_path / "whole.jsonl", whole=True)

    def weighted(file):
        pairs = (zip(row["messages"], row["messages"][1:], strict=False) for row in rows(tmp_path / file))
        return sorted(asked["content"] for row in pairs for asked, answer in row if answer.get("weight"))

    assert weighted("whole.jsonl") == weighted("turns.jsonl")
    assert (whole.rows == len(open_ids(tmp_path))) == (history is None)


def test_benchmark_rows_of_one_trajectory_are_exported_as_one(tmp_path, server):
    texts = {"prompt": [f"twice {w}" for w in "abc"], "response": ["a long answer", "another", "the last"]}
    records = [{"task": "mcp", "id": 1, "system_str": "Own", "turn_idx": turn, **texts} for turn in (1, 3)]
    run = evaluated(tmp_path, server, records=records, template=None, split={"train": 1, "validation": 0, "test": 0})
    export_cpt(run, tmp_path / "cpt.jsonl")
    assert [row["completion"][0]["content"].split("\n")[1] for row in rows(tmp_path / "cpt.jsonl")] == texts["response"]
    assert export_rl(run, tmp_path / "rl.jsonl").rows == 1


def test_rl_takes_one_turn_of_each_trajectory_under_the_cap(tmp_path, server):
    records = trajectories(40)
    for record in records[:20]:
        record["turns"][0]["observation"] = "long " * 1000
    records[0]["initial_state"] = records[1]["initial_state"] = records[2]["initial_state"] = "vast " * 1000
    run, ids = evaluated(tmp_path, server, records=records), open_ids(tmp_path)
    result = export_rl(run, tmp_path / "rl.jsonl", max_tokens=500)
    exported, vast = rows(tmp_path / "rl.jsonl"), ids & {"terminal-0", "terminal-1", "terminal-2"}
    assert sorted(row["trajectory"] for row in exported) == sorted(ids - vast)
    assert result.domains["terminal"].dropped == {"too long": len(vast)}
    assert {row["turn"] for row in exported} == {1, 2, 3}
    assert all(len(str(row["prompt"])) < 1500 and row["prompt"][-1]["role"] == "user" for row in exported)
    with pytest.raises(InputError, match="--max-tokens"):
        export_rl(run, tmp_path / "rl.jsonl", max_tokens=5)
    assert rows(tmp_path / "rl.jsonl") == exported


def test_a_tokenizer_counts_exactly(tmp_path, server):
    from tokenizers import Tokenizer, models

    Tokenizer(models.WordLevel({"?": 0}, unk_token="?")).save(str(tmp_path / "tokenizer.json"))
    run = evaluated(tmp_path, server, records=trajectories(8))
    # Each message is one token to it, so only a first turn's two messages fit.
    export_rl(run, tmp_path / "rl.jsonl", max_tokens=26, tokenizer=str(tmp_path))
    assert [row["turn"] for row in rows(tmp_path / "rl.jsonl")] == [1] * len(open_ids(tmp_path))
    with pytest.raises(InputError, match="--tokenizer"):
        export_rl(run, tmp_path / "rl.jsonl", tokenizer=str(tmp_path / "seed.txt"))


def test_sft_keeps_the_best_rollout_with_its_reasoning_and_resumes(tmp_path, server):
    records = [*trajectories(16, turns=1), *trajectories(16, "os", turns=1)]
    run, asked = evaluated(tmp_path, server, records=records), Counter()

    def second_is_best(body):
        if body["model"] == "judge":
            return judge(body)
        asked[text := str(body["messages"])] += 1
        return Answer(respond(body), reasoning="Thought.") if asked[text] == 2 else "WRONG"

    server.respond = second_is_best
    result, ids = export_sft(run, tmp_path / "sft.jsonl"), open_ids(tmp_path)
    exported = rows(tmp_path / "sft.jsonl")
    easy = {r["id"]: r["turns"][0] for r in records if r["id"] in ids and r["turns"][0]["action"].startswith("twice")}
    assert {row["trajectory"] for row in exported} == set(easy)
    for name, part in result.domains.items():
        assert part.retention == sum(i.startswith(name) for i in easy) / sum(i.startswith(name) for i in ids)
    answer = f"<predicted_observation>{easy[exported[-1]['trajectory']]['observation']}</predicted_observation>"
    assert exported[-1]["completion"] == [{"role": "assistant", "content": f"<think>\nThought.\n</think>\n\n{answer}"}]
    assert result.usage.evaluations == 3 * len(ids)
    calls = len(server.requests)
    assert export_sft(run, tmp_path / "all.jsonl", threshold=0).rows == len(ids)
    assert len(server.requests) == calls


def test_sft_draws_a_style_for_each_sample(tuned, tmp_path, server):
    run = shutil.copytree(tuned[0], tmp_path / "run")
    result = json.loads((run / "result.json").read_text())
    for style in "ab":
        (run / "prompts" / f"{style}.md.j2").write_text(f"Style {style}")
        entry = {"style": style, "score": 0, "length": 7, "likeness": 0, "prompt_file": f"prompts/{style}.md.j2"}
        result["domains"]["terminal"]["styles"].append(entry)
    (run / "result.json").write_text(json.dumps(result))
    done = export_sft(
        run, tmp_path / "sft.jsonl", threshold=0, limit=20, experiment=write_experiment(tmp_path, server.url)
    )
    assert {row["prompt"][0]["content"] for row in rows(tmp_path / "sft.jsonl")} == {"Style a", "Style b"}
    assert (done.rows, "rollouts differ" in done.warnings[-1]) == (20, True)


def test_sft_writes_nothing_while_the_judge_is_down_or_the_limit_is_reached(tmp_path, server):
    run = evaluated(tmp_path, server, records=trajectories(8))
    tight = write_experiment(tmp_path, server.url, file="tight.yaml", budget={"tokens": 10})
    with pytest.raises(LimitReachedError, match="--experiment"):
        export_sft(run, tmp_path / "sft.jsonl", experiment=tight)
    server.faults = lambda body: Fault(400) if body["model"] == "judge" and " letters in " in str(body) else None
    with pytest.raises(RunError, match="unscored"):
        export_sft(run, tmp_path / "sft.jsonl")
    assert not (tmp_path / "sft.jsonl").exists()
    server.faults, server.requests = None, []
    assert export_sft(run, tmp_path / "sft.jsonl").rows
    assert not requests_to(server, "world")


@pytest.mark.parametrize("export", [export_cpt, export_sft, export_rl])
def test_no_export_reaches_the_test_or_overwrites_its_inputs(tmp_path, server, export):
    run = evaluated(tmp_path, server, records=trajectories(8))
    for own in (tmp_path / "data.jsonl", tmp_path / "seed.txt", run / "result.json", run):
        with pytest.raises(InputError, match="-o"):
            export(run, own)
    everything = write_experiment(tmp_path, server.url, file="all.yaml", split={"train": 1, "validation": 0, "test": 0})
    export(run, tmp_path / "first.jsonl")
    export(run, tmp_path / "other-split.jsonl", experiment=everything)
    write_experiment(tmp_path, server.url, records=trajectories(9))
    export(run, tmp_path / "more-data.jsonl")
    assert len({(tmp_path / f"{name}.jsonl").read_text() for name in ("first", "other-split", "more-data")}) == 1
