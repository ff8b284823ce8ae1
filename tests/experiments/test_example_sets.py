import ast
import json
import re
from functools import cache

import pytest
import yaml

from autoprompt.data.splits import load_splits
from autoprompt.experiment import load_experiment
from autoprompt.files import BUILTIN
from autoprompt.prompts.parsing import load_template
from autoprompt.prompts.prompt import Prompt
from autoprompt.scoring.rubric import load_rubric
from autoprompt.scoring.verifiers.rules import verify

EXPERIMENTS = BUILTIN / "experiments"
DOMAINS = ("mcp", "search", "terminal", "swe", "android", "web", "os")


@cache
def starter(name):
    experiment = load_experiment(EXPERIMENTS / name / "experiment.yaml")
    return experiment, load_splits(experiment)


def samples(name):
    return [sample for trajectory in starter(name)[1].all for sample in trajectory.samples()]


@pytest.mark.parametrize("name", [*DOMAINS, "custom"])
def test_a_starter_splits_into_enough_for_a_verdict(name):
    experiment, splits = starter(name)
    assert not splits.warnings
    assert tuple(splits.domains) == (experiment.domain,)
    assert len({trajectory.key for trajectory in splits.all}) >= 36
    assert len(splits.train) >= 5
    assert len(splits.validation) >= 10
    assert len({trajectory.unit for trajectory in splits.test}) >= 10


@pytest.mark.parametrize("name", [*DOMAINS, "custom"])
def test_a_starter_makes_a_request_for_the_world_model_and_the_judge(name):
    experiment, _ = starter(name)
    prompt = Prompt(load_template(experiment.template_for(experiment.domain)))
    rubric = load_rubric(experiment.rubric_for(experiment.domain))
    for sample in samples(name)[::10]:
        system, *_, last = prompt.messages(sample)
        assert sample.trajectory.initial_state in system.content
        assert sample.action in last.content
        assert "a prediction" in rubric.messages(sample, "a prediction")[-1].content


@pytest.mark.parametrize("name", [*DOMAINS, "custom"])
def test_the_rules_give_every_real_observation_full_marks(name):
    assert {verify(sample, sample.observation).score for sample in samples(name)} == {100}


@pytest.mark.parametrize("domain", ["mcp", "search", "swe"])
def test_tool_calls_name_a_defined_tool(domain):
    for sample in samples(domain):
        call = json.loads(sample.action)
        assert set(call) == {"name", "arguments"}
        assert call["name"] in [tool["name"] for tool in sample.trajectory.tools]


def test_screen_actions_take_their_domains_form():
    assert all(json.loads(sample.action)["name"].startswith("browser_") for sample in samples("web"))
    assert all("action_type" in json.loads(sample.action) for sample in samples("android"))
    assert all(len(ast.parse(sample.action).body) > 1 and "pyautogui." in sample.action for sample in samples("os"))


def test_a_search_finds_an_answer_that_its_task_does_not_hold():
    for trajectory in starter("search")[1].all:
        assert trajectory.answer not in trajectory.task
        assert any(trajectory.answer in turn.observation for turn in trajectory.turns)


@pytest.mark.parametrize("domain", DOMAINS)
def test_only_written_data_is_labelled_synthetic(domain):
    written = domain == "android"
    assert {"synthetic" in trajectory.id for trajectory in starter(domain)[1].all} == {written}
    assert ("SYNTHETIC" in (EXPERIMENTS / domain / "experiment.yaml").read_text("utf-8")) == written


@pytest.mark.parametrize("domain", [domain for domain in DOMAINS if domain != "terminal"])
def test_a_set_is_small_and_says_nothing_of_the_machine_that_recorded_it(domain):
    text = (EXPERIMENTS / domain / "trajectories.jsonl").read_text("utf-8")
    assert len(text.encode()) < 200_000
    assert not re.findall(r"/tmp/|/root\b|/usr/|site-packages|node_modules|127\.0\.0\.1|root account", text)


def test_the_papers_set_up_has_every_domain_and_style():
    paper = load_experiment(EXPERIMENTS / "paper.yaml")
    assert set(load_splits(paper).domains) == set(DOMAINS)
    assert paper.search.rounds == 10
    assert list(paper.search.styles) == list(yaml.safe_load((BUILTIN / "templates" / "styles.yaml").read_text("utf-8")))
