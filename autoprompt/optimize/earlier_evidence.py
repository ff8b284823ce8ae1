"""Which of an earlier run's measurements still hold."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from autoprompt.experiment import Experiment
from autoprompt.run.folder import RunFolder
from autoprompt.run.journal import Journal
from autoprompt.scoring.verifiers.rules import RULES_VERSION
from autoprompt.search.edit_pool import Carried
from autoprompt.search.problem import Rollout
from autoprompt.search.recorded import RecordedSearch

SEED = "the seed"

Compared = tuple[Rollout, tuple[float | None, ...]]


def changed_conditions(
    earlier: RunFolder,
    searches: Collection[RecordedSearch],
    experiment: Experiment,
    hashes: Mapping[str, Any],
    domain: str,
) -> list[str]:
    """The names of those that differ between an earlier run's searches of a domain and this experiment."""
    if not searches:
        return []
    old = _conditions(earlier.experiment(), earlier.manifest().inputs, domain)
    new = _conditions(experiment, hashes, domain)
    changes = [key for key in new if new[key] != old[key]]
    if any(search.plans and search.rules_version != RULES_VERSION for search in searches):
        changes.append("the rule score")
    return changes


def comparisons(journal: Journal, steps: str, old: RecordedSearch) -> Iterator[Compared]:
    """Each rollout of the closed comparisons, with its scores. Those that it had taken over come first."""
    yield from zip(old.carried.rollouts, old.carried.scores, strict=True)
    for number, plan in old.plans.items():
        if plan.kind == "compare" and (outcome := journal.outcome(f"{steps}/{number}")) is not None:
            scores = (row[0] for row in outcome)
            yield from ((rollout, tuple(next(scores) for _ in rollout.samples)) for rollout in plan.rollouts)


def with_evidence(carried: Carried, compared: Iterable[Compared], validation: Collection[str]) -> Carried:
    """The pairs whose edits were all carried over, on the samples that are still in validation."""
    edits, sides = {edit.id for edit in carried.edits}, list(compared)
    rollouts, scores = [], []
    for pair in zip(sides[::2], sides[1::2], strict=True):
        places = [place for place, sample in enumerate(pair[0][0].samples) if sample in validation]
        if places and all(rollout.candidate <= edits for rollout, _ in pair):
            rollouts += [replace(rollout, samples=tuple(rollout.samples[n] for n in places)) for rollout, _ in pair]
            scores += [tuple(own[n] for n in places) for _, own in pair]
    return replace(carried, rollouts=tuple(rollouts), scores=tuple(scores))


def _conditions(experiment: Experiment, hashes: Mapping[str, Any], domain: str) -> dict[str, str]:
    """All that a search's score of a candidate on a sample depends on."""
    objective = experiment.search_objective
    judges = [] if objective == "rules" else experiment.models.judge
    templates = [hashes.get(f"the {key} of {domain}") for key in ("template", "row_template")]
    rubric = hashes.get(f"the rubric of {domain}") if judges or experiment.judging.verifiers else ""
    conditions = {
        "the world model": experiment.world_model().reply_keys(),
        "the objective": objective,
        "the judge": [judge.reply_keys() for judge in judges],
        "the rubric or verifiers": rubric,
        "the metric": hashes.get("the metric"),
        SEED: [templates, experiment.model_dump(mode="json", include={"variables", "kind"})],
        "max_history_chars": experiment.max_history_chars,
    }
    return {name: json.dumps(value, sort_keys=True) for name, value in conditions.items()}
