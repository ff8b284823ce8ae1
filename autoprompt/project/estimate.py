"""What an `optimize` run would cost, from the lengths of its own requests."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from autoprompt.data.trajectory import Sample, by_unit, spread
from autoprompt.experiment import Experiment
from autoprompt.models.calls import Message
from autoprompt.models.prices import find_price
from autoprompt.models.settings import ModelSpec
from autoprompt.models.usage import Usage
from autoprompt.project.result import CostEstimate
from autoprompt.run.budget import BudgetPlan
from autoprompt.run.inputs import Domain

_CHARS_PER_TOKEN = 3.5
_JUDGE_REPLY, _AGENT_REPLY = 400, 1000
_MOST_CRITIQUES = 16
"""In a round of a search on the rules."""


def estimate_costs(
    experiment: Experiment, domains: Sequence[Domain], plan: BudgetPlan, pilot: Usage | None
) -> list[CostEstimate]:
    """Without a pilot, a model's thinking is not counted. Exact matches and repeated predictions save judge calls."""
    search, evaluations = experiment.search, experiment.budget.evaluations
    samples = [(domain, sample) for domain in domains for sample in _some(domain, search.max_turns)]

    def cost(role: str, spec: ModelSpec, calls: int, prompt: float, reply: float) -> CostEstimate:
        if pilot and (seen := pilot.roles.get(role)) and seen.calls:
            prompt, reply = seen.prompt_tokens / seen.calls, seen.completion_tokens / seen.calls
        reply, price = min(reply, spec.max_tokens or reply), find_price(spec)
        usd = calls * (prompt * price.input + reply * price.output) / 1e6 if price else None
        return CostEstimate(role=role, model=spec.model, calls=calls, tokens=round(calls * (prompt + reply)), usd=usd)

    asked = fmean(_tokens(domain.seed.messages(sample)) for domain, sample in samples)
    answered = fmean(len(sample.observation) for _, sample in samples) / _CHARS_PER_TOKEN + 12
    costs = [cost("world", experiment.world_model(), evaluations, asked, answered)]
    judged = plan.test * (experiment.objective != "rules")
    searches = len(plan.searched) * max(len(search.styles), 1)
    if (search.objective or experiment.objective) != "rules":
        judged += evaluations - plan.test
    elif judged and experiment.models.optimizer and not search.proposer:
        judged += searches * search.rounds * _MOST_CRITIQUES
    if judged:
        shown = fmean(_tokens(d.scoring.prompt.messages(sample, sample.observation)) for d, sample in samples)
        calls = judged * experiment.judging.repeats
        costs += [cost("judge", spec, calls, shown, _JUDGE_REPLY) for spec in experiment.models.judge]
    if optimizer := experiment.models.optimizer:
        calls = searches * ((0 if search.proposer else search.rounds) + bool(search.styles))
        read = min(search.context_chars / _CHARS_PER_TOKEN, 8 * asked)
        costs.append(cost("optimizer", optimizer, calls, read, _AGENT_REPLY))
    return costs


def _some(domain: Domain, max_turns: int) -> Sequence[Sample]:
    return spread([sample for group in by_unit(domain.splits.validation, max_turns) for sample in group], 40)


def _tokens(messages: Iterable[Message]) -> float:
    return sum(len(message.content) / _CHARS_PER_TOKEN + 4 for message in messages)
