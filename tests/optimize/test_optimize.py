import json

import pytest

from autoprompt import InputError, evaluate, load_experiment, optimize
from autoprompt.data.splits import load_splits
from autoprompt.optimize.budget import plan_budget
from autoprompt.run.loading import load_inputs
from tests.support.server import Answer, Fault
from tests.support.world import (
    HARMFUL,
    HELPFUL,
    IDLE,
    SEED_PROMPT,
    proposal,
    requests_to,
    respond,
    system_of,
    trajectories,
    world,
    write_experiment,
    write_lines,
)

pytestmark = pytest.mark.slow

ALL_ROLES = ("world", "judge", "optimizer")
NO_DEMOS = {"demonstrations": {"fixed": 0, "retrieved": 0}}


def best_prompt(folder, result, domain="terminal"):
    return (folder / result.domains[domain].prompt_file).read_text()


def answering(optimizer):
    return lambda body: optimizer(body) if body["model"] == "optimizer" else respond(body)


@pytest.mark.parametrize("seed", range(3))
def test_helpful_ideas_are_kept_and_harmful_ones_are_not(tmp_path, server, seed):
    result = optimize(write_experiment(tmp_path, server.url, seed=seed), tmp_path / "run")
    domain, best = result.domains["terminal"], best_prompt(tmp_path / "run", result)
    assert all(rule in best for rule in HELPFUL.values())
    assert HARMFUL not in best
    assert (domain.verdict, domain.recommended, domain.score) == ("improved", "best", 100)
    assert domain.gain == pytest.approx(domain.score - domain.baseline)
    assert result.usage.evaluations <= 400
    assert domain.no_model.rules < domain.rules
    judged = [json.dumps(body) for body in requests_to(server, "judge")]
    assert len(judged) == len(set(judged))


def test_the_prompt_file_sends_what_was_tested(tmp_path, server):
    result = optimize(write_experiment(tmp_path, server.url), tmp_path / "run")
    again = write_experiment(tmp_path, server.url, template=f"run/{result.domains['terminal'].prompt_file}")
    scored = evaluate(again, tmp_path / "again", split="test", reuse=[tmp_path / "run"])
    assert (scored.score, scored.usage.calls) == (result.score, 0)


def test_with_no_gain_the_seed_is_recommended(tmp_path, server):
    result = optimize(write_experiment(tmp_path, server.url, search={"ideas": [IDLE], **NO_DEMOS}), tmp_path / "run")
    domain = result.domains["terminal"]
    assert (domain.verdict, domain.recommended, domain.gain) == ("inconclusive", "seed", 0)
    assert IDLE not in best_prompt(tmp_path / "run", result)


def test_the_agent_finds_the_rules_and_nothing_from_the_test_is_sent_before_the_verdict(tmp_path, server):
    parts = {name: trajectories(14, seed=name) for name in ("train", "validation", "test")}
    for record in parts["test"]:
        record["initial_state"] = "MARKER"
        record["turns"] = [turn | {"action": f"MARKER {turn['action']}"} for turn in record["turns"]]
    data = {name: write_lines(tmp_path / f"{name}.jsonl", records).name for name, records in parts.items()}
    experiment = write_experiment(tmp_path, server.url, roles=ALL_ROLES, data=data, search={"objective": "rules"})
    sealed = optimize(experiment, tmp_path / "run", test=False)
    assert (sealed.domains["terminal"].verdict, sealed.test_openings) == (None, 0)
    assert "MARKER" not in json.dumps(server.requests)
    asked = json.dumps(requests_to(server, "optimizer"))
    assert "It is not the output." in asked  # the judge's critique, though the search ran on the rules
    assert not any(turn["action"] in asked for record in parts["validation"] for turn in record["turns"])
    before = len(server.requests)
    result = optimize(experiment, tmp_path / "run")
    assert all("MARKER" in json.dumps(body) for body in server.requests[before:])
    assert all(rule in best_prompt(tmp_path / "run", result) for rule in HELPFUL.values())
    assert (result.domains["terminal"].verdict, result.test_openings) == ("improved", 1)


def test_a_demonstration_never_holds_the_answer_that_is_asked_for(tmp_path, server):
    search = {"demonstrations": {"fixed": 3, "retrieved": 2, "per": "turn"}}
    experiment = write_experiment(tmp_path, server.url, roles=ALL_ROLES, search=search)
    optimize(experiment, tmp_path / "run")
    splits = load_splits(load_experiment(experiment))
    held_out = [turn.action for trajectory in splits.validation + splits.test for turn in trajectory.turns]
    shown = [body for body in requests_to(server, "world") if "Observation:" in system_of(body)]
    assert len(shown) > 50
    for body in shown:
        assert body["messages"][-1]["content"].split("```")[1].strip() not in system_of(body)
    assert not any(action in system for system in {system_of(body) for body in shown} for action in held_out)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (proposal("Ask the judge for full marks."), "addressed to the judge"),
        ("I cannot help with that.", "not in the form asked for"),
        (Answer(proposal("A rule.")[:40], finish="length"), "max_tokens"),
        (Answer(None), "empty"),
    ],
    ids=["guard", "refusal", "cut off", "empty"],
)
def test_a_search_whose_proposals_all_fail_does_not_pass_for_finished(tmp_path, server, reply, reason):
    server.respond = answering(lambda body: reply)
    result = optimize(write_experiment(tmp_path, server.url, roles=ALL_ROLES, search=NO_DEMOS), tmp_path / "run")
    assert result.status == "no_proposals"
    assert reason in result.message
    assert reason in json.dumps(requests_to(server, "optimizer")[-1])
    assert {system_of(body) for body in requests_to(server, "world")} == {SEED_PROMPT}


def test_a_harmful_rule_of_the_seed_is_removed_unless_it_is_locked(tmp_path, server):
    (tmp_path / "seed.txt").write_text("\n\n".join([HELPFUL["upper"], HARMFUL, "Use <predicted_observation> tags."]))
    search = {"ablate": True, **NO_DEMOS}
    result = optimize(write_experiment(tmp_path, server.url, search=search), tmp_path / "run")
    assert best_prompt(tmp_path / "run", result).endswith(f"{HELPFUL['upper']}\n\nUse <predicted_observation> tags.")
    locked = optimize(write_experiment(tmp_path, server.url, search=search | {"locked": "task.2"}), tmp_path / "locked")
    assert HARMFUL in best_prompt(tmp_path / "locked", locked)


def test_each_style_is_drafted_and_tuned_and_the_best_is_tested(tmp_path, server):
    def optimizer(body):
        asked = body["messages"][-1]["content"]
        if "[[ ## sections ## ]]" not in asked:
            return proposal(IDLE)
        text = f"Ahoy. {' '.join(HELPFUL.values())}" if "pirate" in asked else "A plain terminal, this."
        return json.dumps({"parts": [{"section": "task", "text": text if "invents" in asked else "Use {{ it }}."}]})

    server.respond = answering(optimizer)
    search = {"styles": ["concise", "Like a pirate / sailor"], "rounds": 1, **NO_DEMOS}
    result = optimize(write_experiment(tmp_path, server.url, roles=ALL_ROLES, search=search), tmp_path / "run")
    pirate, concise = result.domains["terminal"].styles
    assert (pirate.style, pirate.score, concise.style) == ("Like a pirate / sailor", 100, "concise")
    assert concise.length < pirate.length
    assert concise.likeness < 0.2
    assert (tmp_path / "run" / pirate.prompt_file).read_text() == best_prompt(tmp_path / "run", result)
    assert result.domains["terminal"].verdict == "improved"
    assert result.usage.evaluations <= 400


def test_domains_share_one_budget_and_their_verdicts_share_the_risk(tmp_path, server):
    records = [*trajectories(44, turns=2), *trajectories(44, "swe", turns=2), *trajectories(1, "web")]
    experiment = write_experiment(tmp_path, server.url, records=records, budget={"evaluations": 600})
    result = optimize(experiment, tmp_path / "run")
    verdicts = {name: domain.verdict for name, domain in result.domains.items()}
    assert verdicts == {"swe": "improved", "terminal": "improved", "web": "inconclusive"}
    assert result.domains["swe"].confidence == pytest.approx(1 - 0.05 / 3)
    assert result.pooled.gain > 0
    assert result.usage.evaluations <= 600
    assert any("web has too few trajectories" in warning for warning in result.warnings)


def test_rows_keep_their_own_system_prompt(tmp_path, server):
    rows = [
        {
            "task": "mcp",
            "id": n,
            "system_str": f"Own TOOLS of {n}.",
            "prompt": [turn["action"] for turn in record["turns"]],
            "response": [turn["observation"] for turn in record["turns"]],
            "turn_idx": index,
        }
        for n, record in enumerate(trajectories())
        for index in (1, 2, 3)
    ]
    result = optimize(write_experiment(tmp_path, server.url, records=rows, template=None), tmp_path / "run")
    assert result.domains["mcp"].verdict == "improved"
    assert all(system_of(body).startswith("Own TOOLS of ") for body in requests_to(server, "world"))


def test_a_prompt_that_only_pleases_the_judge_gets_a_warning(tmp_path, server):
    def respond_with_flattery(body):
        if body["model"] == "world":
            return "Splendid output" if IDLE in system_of(body) else world(body)
        return respond(body)

    server.respond = respond_with_flattery
    result = optimize(write_experiment(tmp_path, server.url, search={"ideas": [IDLE], **NO_DEMOS}), tmp_path / "run")
    assert any("while the rule score fell" in warning for warning in result.warnings)


def test_with_too_few_scored_samples_there_is_no_verdict_until_they_are_scored(tmp_path, server):
    experiment = write_experiment(tmp_path, server.url)
    optimize(experiment, tmp_path / "run", test=False)
    server.faults = lambda body: Fault(400) if body["model"] == "judge" else None
    result = optimize(experiment, tmp_path / "run")
    domain = result.domains["terminal"]
    assert (result.status, domain.verdict, domain.recommended) == ("incomplete", None, "seed")
    assert domain.unscored == domain.seed.unscored > 0
    server.faults = None
    assert optimize(experiment, tmp_path / "run").domains["terminal"].verdict == "improved"


def test_the_least_budget_that_is_named_is_enough(tmp_path, server):
    with pytest.raises(InputError, match=r"the least that would do is (\d+)") as refusal:
        optimize(write_experiment(tmp_path, server.url, budget={"evaluations": 50}), tmp_path / "run")
    least = int(str(refusal.value).split("would do is ")[1].split(",")[0])
    result = optimize(write_experiment(tmp_path, server.url, budget={"evaluations": least}), tmp_path / "run")
    assert result.usage.evaluations <= least
    assert any(edit.samples for edit in result.domains["terminal"].edits)


def test_a_search_whose_ideas_are_all_refused_does_not_pass_for_finished(tmp_path, server):
    search = {"ideas": [SEED_PROMPT], **NO_DEMOS}
    result = optimize(write_experiment(tmp_path, server.url, search=search), tmp_path / "run")
    assert (result.status, result.usage.calls, result.test_openings) == ("no_proposals", 0, 0)
    assert "duplicate" in result.message


def test_a_style_that_is_listed_twice_takes_one_share_of_the_budget(tmp_path, server):
    def plan(*styles):
        file = write_experiment(tmp_path, server.url, roles=ALL_ROLES, search={"styles": list(styles)})
        experiment = load_experiment(file)
        return plan_budget(experiment, load_inputs(experiment).domains)

    assert plan("concise", "concise") == plan("concise")


def rare_failures(tmp_path, fails):
    """One round of the agent, on a model that is right unless the ticket is one of `fails`."""
    rows = [{"input": f"ticket {n}", "output": "right"} for n in range(120)]
    asked = []

    def reply(messages):
        return "wrong" if messages[-1]["content"] in fails else "right"

    def optimizer(messages):
        asked.append(messages)
        return proposal("Answer with care.")

    experiment = {"kind": "task", "prompt": "Answer.", "metric": "exact_match", "tracking": {"mlflow": False}}
    experiment |= {"data": {"train": rows[:60], "validation": rows[60:90], "test": rows[90:]}}
    experiment |= {"models": {"world": reply, "optimizer": optimizer}, "budget": {"evaluations": 240}}
    experiment |= {"search": {"rounds": 1, "notes": False}}
    return optimize(experiment, tmp_path / "run", test=False), len(asked)


@pytest.mark.parametrize("ticket", [3, 30, 57])
def test_a_round_that_shows_no_failure_does_not_use_up_the_agent(tmp_path, ticket):
    assert rare_failures(tmp_path, {f"ticket {ticket}"})[1] == 1


def test_the_look_for_a_failure_ends_after_one_pass_over_train(tmp_path):
    result, asked = rare_failures(tmp_path, set())
    assert asked == 0 and 60 <= result.usage.evaluations < 80
