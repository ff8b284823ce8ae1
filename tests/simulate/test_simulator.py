import asyncio
import itertools
import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from autoprompt import InputError, Simulator, evaluate, load_prompt, optimize
from autoprompt.data.loading import load_trajectories
from autoprompt.errors import CallError, LimitReachedError
from autoprompt.export.prompt import export_prompt
from tests.support.server import Answer
from tests.support.world import COMMANDS, HELPFUL, system_of, trajectories, write_experiment

TOOL = {"name": "twice", "description": "Repeats a word.", "parameters": {"type": "object"}}


def last(body):
    return body["messages"][-1]["content"]


def knowing(body):
    command, word = re.findall(r"(upper|count|twice) ([a-z]+)", last(body))[-1]
    return f"<predicted_observation>{COMMANDS[command](word)}</predicted_observation>"


@pytest.fixture
def experiment(tmp_path, server):
    return write_experiment(tmp_path, server.url, records=trajectories(4), template="terminal", objective="rules")


@pytest.mark.parametrize("head", ["", "{# turns: plain #}\n{# retrieve: 2 per turn #}\n"])
def test_it_sends_exactly_the_requests_that_evaluate_measured(tmp_path, server, head):
    (tmp_path / "own.j2").write_text(head + "{{ tone }} {{ tool_definitions }} {{ demonstrations }}")
    records = [
        {**record, "initial_state": f"state {n}", "instruction": f"steer {n}", "task": f"task {n}", "tools": [TOOL]}
        for n, record in enumerate(trajectories(12))
    ]
    keys = {"template": "own.j2", "variables": {"tone": "Be dry."}, "max_history_chars": 40, "objective": "rules"}
    models = {"world": {"temperature": 0.3, "stop": "END", "extra_body": {"top_k": 5}}}
    server.respond = knowing
    evaluate(write_experiment(tmp_path, server.url, records=records, models=models, **keys), tmp_path / "run")
    measured, server.requests = server.requests, []
    with Simulator(tmp_path / "run") as simulator:
        for record in records:
            simulator.reset(like=record["id"], seed=0)
            assert [simulator.step(turn["action"]) for turn in record["turns"]] == [
                turn["observation"] for turn in record["turns"]
            ]
    assert len(measured) == 36
    assert sorted(map(json.dumps, server.requests)) == sorted(map(json.dumps, measured))


def test_a_run_gives_its_recommended_prompt_even_after_a_move(tmp_path, server, caplog):
    (project := tmp_path / "project").mkdir()
    experiment = write_experiment(project, server.url, objective="rules")
    optimize(experiment, project / "run", test=False)
    with Simulator(project / "run") as unproven:
        assert unproven.step("upper abc") == "WRONG"
    assert "recommends the seed" in caplog.text
    with pytest.raises(InputError, match=r"no verdict .* --force"):
        export_prompt(project / "run", tmp_path / "best.txt")
    assert "not proven" in export_prompt(project / "run", tmp_path / "best.txt", force=True).notes[0]
    assert HELPFUL["upper"] in (tmp_path / "best.txt").read_text()
    assert optimize(experiment, project / "run").domains["terminal"].recommended == "best"
    shutil.move(project, moved := tmp_path / "moved")
    (moved / "seed.txt").unlink()
    for named in (None, moved / "experiment.yaml"):
        with Simulator(moved / "run", experiment=named) as proven:
            assert proven.step("upper abc") == "ABC"
    assert "not this model's" not in caplog.text
    warmer = write_experiment(moved, server.url, models={"world": {"temperature": 1}})
    Simulator(moved / "run", experiment=warmer).close()
    assert "models.world.temperature" in caplog.text
    with pytest.raises(InputError, match="holds a run"):
        Simulator(warmer, out=moved / "run")


def test_a_fork_previews_an_action_and_leaves_the_episode_alone(experiment, server):
    server.respond = lambda body: f"reply {len(server.requests)}"
    with Simulator(experiment) as simulator:
        simulator.step("first")
        previews = {action: simulator.fork().step(action) for action in ("left", "right")}
        assert len(simulator.trajectory.turns) == 1
        assert simulator.step("left") == previews["left"] != previews["right"]
        assert len(server.requests) == 3
        simulator.step({"name": "é"})
    assert simulator.usage.calls == 4
    assert "right" not in str(server.requests[-1]["messages"][1:])
    assert '{"name": "é"}' in last(server.requests[-1])
    with pytest.raises(InputError, match="closed"):
        simulator.step("more")


async def test_many_episodes_run_at_once_and_each_has_its_own_replies(experiment, server):
    together, numbers = asyncio.Barrier(8), itertools.count()

    async def respond(body):
        number = next(numbers)
        await together.wait()
        return str(number)

    async def play(episode):
        return [await episode.astep(action) for action in ("one", "two")]

    server.respond = respond
    async with Simulator(experiment) as simulator, asyncio.timeout(60):
        episodes = [simulator.fork().reset() for _ in range(8)]
        played = await asyncio.gather(*map(play, episodes))
    assert len({first for first, _ in played}) == 8
    assert [[turn.observation for turn in one.trajectory.turns] for one in episodes] == played


def test_a_bad_reply_is_an_error_and_the_step_can_be_tried_again(experiment, server):
    replies = [Answer("<predicted_observation>hal", finish="length"), "whole"]
    server.respond = lambda body: replies.pop(0)
    with Simulator(experiment) as simulator:
        with pytest.raises(CallError, match=r"Turn 1 .* cut off"):
            simulator.step("ls")
        assert (simulator.step("ls"), len(simulator.trajectory.turns)) == ("whole", 1)


def test_the_limits_hold(tmp_path, server):
    experiment = write_experiment(tmp_path, server.url, budget={"tokens": 5})
    with Simulator(experiment) as simulator, pytest.raises(LimitReachedError):
        simulator.step("twice a")
    assert not server.requests


def test_controls_reach_the_model_and_only_a_struck_turn_is_told_of_its_fault(experiment, server):
    server.respond = lambda body: "ok"
    with Simulator(experiment) as simulator:
        simulator.reset(
            initial_state="{{ 7*7 }} GB", instruction="The disk fills.", perturb=0.5, perturbations="timeout"
        )
        for number in range(8):
            simulator.step(f"step {number}")
    struck = list(simulator.perturbed)
    assert 0 < len(struck) < 8
    for turn, body in enumerate(server.requests, 1):
        assert "{{ 7*7 }} GB" in system_of(body) and "The disk fills." in system_of(body)
        told = re.findall(r"- Turn (\d+): the action does not finish", system_of(body))
        assert list(map(int, told)) == [number for number in struck if number <= turn]


def test_a_fact_sheet_is_written_once_and_every_request_holds_it(tmp_path, server):
    server.respond = lambda body: f"Fact {len(server.requests)}." if body["model"] == "optimizer" else "ok"
    experiment = write_experiment(tmp_path, server.url, template="search", roles=("world", "optimizer"))
    for _ in range(2):
        with Simulator(experiment, out=tmp_path / "out") as simulator:
            for query in ("a", "b"):
                simulator.reset(fiction="an island's railways").step(query)
            assert simulator.fact_sheet() == "Fact 1."
    author, *searches = server.requests
    assert "an island's railways" in last(author)
    assert len(searches) == 2
    assert all("Fact 1." in system_of(body) and "must agree" in system_of(body) for body in searches)


def test_episodes_are_saved_and_refused_as_ground_truth_unless_asked_for(tmp_path, experiment, server):
    with Simulator(experiment, out=tmp_path / "out") as simulator:
        simulator.step("twice a")
        simulator.fork().step("twice b")
        simulator.step("twice c")
    [saved] = (tmp_path / "out" / "episodes").iterdir()
    with pytest.raises(InputError, match="simulated"):
        load_trajectories([saved])
    keys = {"data": "out/episodes", "objective": "rules"}
    with pytest.raises(InputError, match="allow_simulated"):
        evaluate(write_experiment(tmp_path, server.url, **keys), tmp_path / "run")
    allowed = evaluate(write_experiment(tmp_path, server.url, allow_simulated=True, **keys), tmp_path / "run")
    assert (allowed.score, allowed.domains["terminal"].samples) == (100, 2)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"perturb": 20}, "from 0 to 1"),
        ({"perturb": float("nan")}, "from 0 to 1"),
        ({"perturb": 0.1, "perturbations": ["slow"]}, "Choose from error"),
        ({"perturbations": ["error"]}, "rate is 0"),
        ({"like": "nobody"}, "such as terminal-"),
        ({"tools": [{"description": "x"}]}, "no name"),
    ],
)
def test_a_wrong_start_names_its_cure(experiment, start, message):
    with Simulator(experiment) as simulator, pytest.raises(InputError, match=message):
        simulator.reset(**start)


def test_benchmark_rows_lend_their_own_prompt_and_closing_words(tmp_path, server):
    action = "### Turn 1\n**Action:**\n```\ntwice a\n```"
    row = {"task": "mcp", "current_prompt": action, "prompt": [f"{action} Now answer."], "response": ["aa"]}
    rows = [{**row, "id": n, "system_str": f"Own {n}"} for n in (1, 2)]
    evaluate(write_experiment(tmp_path, server.url, records=rows, template=None, objective="rules"), tmp_path / "run")
    measured = next(body for body in server.requests if system_of(body) == "Own 2")
    with Simulator(tmp_path / "run") as simulator:
        with pytest.raises(InputError, match="--like"):
            simulator.step("twice a")
        for given in ("twice a", action):
            simulator.reset(like="2").step(given)
    assert server.requests[2:] == [measured] * 2


@pytest.mark.parametrize("damage", ["the file", "a reply"])
def test_a_damaged_ledger_is_mended(tmp_path, server, experiment, damage, caplog):
    def step():
        with Simulator(experiment, out=tmp_path / "out") as simulator:
            simulator.reset(seed=0)
            return simulator.step("twice ab")

    server.respond, ledger = knowing, tmp_path / "out" / "ledger.sqlite"
    step()
    if damage == "the file":
        ledger.write_bytes(b"not a database" * 500)
    else:
        with closing(sqlite3.connect(ledger)) as connection, connection:
            connection.execute("UPDATE autoprompt_calls SET reply = '{'")
    assert step() == "abab"
    assert "is damaged" in caplog.text


@pytest.mark.parametrize(
    ("differ", "template", "warnings"), [(True, "mcp", 1), (False, "mcp", 0), (True, "seed.txt", 0)]
)
def test_a_request_without_the_datas_tools_is_warned_of_once(tmp_path, server, caplog, differ, template, warnings):
    records = [each | {"tools": [TOOL | {"name": f"t{n * differ}"}]} for n, each in enumerate(trajectories(4))]
    experiment = write_experiment(tmp_path, server.url, records=records, template=template, objective="rules")
    prompt = load_prompt(run := evaluate(experiment, tmp_path / "run"))
    with Simulator(run) as simulator:
        simulator.reset(like=records[0]["id"]).reset(tools=[TOOL])
        prompt.messages("twice a", tools=[TOOL])
        assert "no tool definitions" not in caplog.text
        simulator.reset().fork().reset()
    assert caplog.text.count("`tools=`") == caplog.text.count("`like=`") == warnings
    for _ in range(2):
        prompt.messages("twice a")
    assert caplog.text.count("`tools=`") == 2 * warnings


def test_a_dict_that_names_only_the_models_will_do_for_a_run(tmp_path, experiment):
    run = evaluate(experiment, tmp_path / "run")
    with Simulator(run, experiment={"models": {"world": lambda messages: "Moved."}}) as simulator:
        assert simulator.step("upper abc") == "Moved."
