"""What the agent is shown of a failure, and which failures."""

import json
import random
import re
from pathlib import Path

import pytest

from autoprompt import Case, Sample, Trajectory, Turn
from autoprompt.data.loading import load_trajectories
from autoprompt.prompts.excerpts import share_out
from autoprompt.search.agent.cases import choose_failures, show_case, show_cases
from autoprompt.search.problem import EditRef
from autoprompt.search.showing import choose_shown
from autoprompt.search.strategy import History

WEB_LOGS = Path(__file__).parents[4] / "shared" / "data" / "webarena-steps" / "nnetnav-wa"


def page(site, *extra):
    lines = [f"[{n}] link '{site} product number {n} of the catalogue'" for n in range(600)]
    return "\n".join([*lines[:400], *extra, *lines[400:]])


def click():
    turns = (Turn("goto shop", page("shop")), Turn("click [317]", page("shop", "[900] dialog 'Added to cart'")))
    return Sample(Trajectory(turns, domain="web", initial_state=page("home"), task="Buy a lamp."), 1)


def test_a_long_page_shows_the_element_the_change_the_task_and_the_score():
    shown = show_cases([Case(click(), page("shop"), 40, "One is missing.")], 5000, title="Failure")
    before, _, after = shown.partition("Action:\n")
    assert len(shown) < 5500
    assert before.startswith("# Failure 1 (click, score 40 of 100)\nTask:\n```\nBuy a lamp.")
    assert "[317] link 'shop product number 317" in before
    assert "+ [900] dialog 'Added to cart'" in after and "- [900] dialog 'Added to cart'" in after


def test_a_value_that_the_prediction_missed_is_looked_up_in_the_history():
    filler = [Turn(f"cat f{n}", "\n".join(f"line {k} of file {n}" for k in range(300))) for n in range(12)]
    turns = (Turn("cat config", f"{filler[0].observation}\nport = 48213\n{filler[1].observation}"), *filler)
    sample = Sample(Trajectory((*turns, Turn("serve", "Listening on 48213"))), 13)
    assert "port = 48213" in show_case(Case(sample, "Listening on 80", 50, ""), 3000)


def test_the_answer_to_an_earlier_action_on_the_same_thing_is_shown():
    filler = [Turn(f"cat f{n}", "\n".join(f"line {k} of file {n}" for k in range(300))) for n in range(12)]
    sample = Sample(
        Trajectory((Turn("get order_W77", "fare: 331\nseats: 2"), *filler, Turn("cancel order_W77", "ok"))), 13
    )
    assert "fare: 331\nseats: 2" in show_case(Case(sample, "no", 0, ""), 3000)


def test_a_new_page_shows_its_own_lines_and_an_unknown_id_is_pointed_out():
    frame = [f"[{{}}] link 'menu entry {letter * 3}'" for letter in "abcdefghijklmnopqrstuvwxyz"] * 8
    old, new = ([line.format(start + n) for n, line in enumerate(frame)] for start in (100, 400))
    new.insert(100, "[77] heading 'Results for lamp'")
    trajectory = Trajectory((Turn("click [6268]", "\n".join(new)),), domain="web", initial_state="\n".join(old))
    shown = show_case(Case(Sample(trajectory, 0), "", 0, ""), 3000)
    assert "new lines, 1 of its 209:\n```\n[77] heading 'Results for lamp'\n```" in shown
    assert "holds 6268" in shown


def test_a_tool_is_defined_once_and_a_short_case_leaves_its_room_to_a_long_one():
    tools = ({"name": "other"}, {"type": "function", "function": {"name": "find", "description": "Finds items."}})
    short = Case(Sample(Trajectory((Turn(json.dumps({"name": "find"}), "[]"),), tools=tools), 0), "No.", 0, "")
    shown = show_cases([short, short, Case(click(), "", 0, "")], 30_000, title="Failure")
    assert shown.count("Finds items.") == 1 and '"other"' not in shown
    assert 24_000 < len(shown) < 32_000


@pytest.mark.skipif(not WEB_LOGS.is_dir(), reason="the public logs are not here")
def test_on_real_web_logs_every_named_element_is_shown():
    samples = [sample for each in load_trajectories([WEB_LOGS]).trajectories for sample in each.samples()]
    named = [(s, found[0]) for s in samples if (found := re.search(r"\[\d+\]", s.action)) and found[0] in s.before]
    assert len(named) > 50
    for sample, element in named:
        line = next(line for line in sample.before.split("\n") if element in line).strip()
        assert line[:60] in show_case(Case(sample, sample.before, 10, ""), 5000).partition("Action:\n")[0]


def test_failures_are_chosen_by_the_points_that_their_kind_loses_in_all():
    def scored(command, score, count):
        return [(Sample(Trajectory((Turn(f"{command} {n}", ""),)), 0), score) for n in range(count)]

    run = [*scored("rare", 0, 6), *scored("common", 70, 6), *scored("usual", 60, 6), *scored("fine", 100, 6)]
    chosen = choose_failures(run, {"rare": 6, "common": 100, "usual": 40, "fine": 300}, 6)
    assert [sample.action.split()[0] for sample in chosen] == ["common", "usual", "common", "rare", "common", "usual"]


def test_the_few_samples_that_are_run_for_the_agent_meet_every_server():
    train = [[f"{server}{n}:{turn}" for turn in range(4)] for server in "abc" for n in range(10)]
    history = History(train, [], [EditRef("x", 1)], kinds={name: name[0] for own in train for name in own})
    for seed in range(10):
        assert {name[0] for own in choose_shown(history, frozenset(), 5, seed) for name in own} == set("abc")


def test_shares_never_pass_what_is_wanted_or_there():
    rng = random.Random(0)
    for _ in range(300):
        wants = [rng.choice([0, 5, 80, 4000]) for _ in range(rng.randint(0, 6))]
        total = rng.randint(0, 5000)
        shares = share_out(wants, total, [rng.choice([1, 2, 4]) for _ in wants])
        assert all(0 <= share <= want for share, want in zip(shares, wants, strict=True))
        assert min(total, sum(wants)) - len(wants) <= sum(shares) <= total
