"""The calls behind a prediction. Each request is written again, and its hash finds the reply in the ledger."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

from autoprompt.data.trajectory import Sample
from autoprompt.errors import CallError, NotStoredError
from autoprompt.evaluation.free_running import with_own_history
from autoprompt.experiment import Experiment
from autoprompt.inspection.result import Exchange, PredictionDetail
from autoprompt.models.calls import Reply, Request
from autoprompt.models.entries import request_key, to_reply
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.settings import ModelSpec
from autoprompt.reporting.predictions import Predicted
from autoprompt.run.inputs import Domain
from autoprompt.scoring.asking import NEXT_DRAW
from autoprompt.scoring.evaluator import Job, predict
from autoprompt.scoring.judge import Judge
from autoprompt.scoring.outcome import Outcome
from autoprompt.scoring.scorer import Scorer
from autoprompt.sweep.result import Value
from autoprompt.sweep.space import build_space
from autoprompt.sweep.variants import vary_world

_SCORES = {"repeat", "prediction", "status", "cause", "score", "rules", "rubric", "dimensions", "criteria"}
_SCORES |= {"critique", "findings"}


@dataclass(frozen=True)
class _Replayed:
    """A model that answers from the ledger alone, and notes what it is asked."""

    spec: ModelSpec
    ledger: Ledger | None
    exchanges: list[Exchange] = field(default_factory=list)

    async def complete(self, request: Request) -> Reply:
        asked = Exchange(model=self.spec.model, messages=list(map(asdict, request.messages)))
        if not (call := self.ledger and self.ledger.call(request_key(self.spec, request))):
            if request.repeat < NEXT_DRAW:
                self.exchanges.append(asked)
            raise NotStoredError("The ledger has no reply to it.")
        reply = replace(to_reply(call), is_old=True)
        answer = {"reply": reply.text, "reasoning": reply.reasoning, "finish": reply.finish}
        self.exchanges.append(asked.model_copy(update=answer))
        return reply


def unsent(experiment: Experiment, domain: Domain, sample: Sample) -> PredictionDetail:
    model = experiment.models.world.model if experiment.models.world else None
    return PredictionDetail(
        model=model, messages=list(map(asdict, domain.seed.messages(sample))), number=1, prompt="seed"
    )


async def retrace(
    experiment: Experiment, ledger: Ledger | None, domain: Domain, predicted: Predicted, number: int
) -> PredictionDetail:
    sample, setting, outcome = domain.samples[predicted.sample], predicted.setting, predicted.outcome()
    world, prompt = _Replayed(_world(experiment, setting.params), ledger), domain.prompt(setting.template())
    with suppress(CallError):
        if predicted.part == "free-running":
            prompt = await with_own_history(world, prompt, sample)
        await predict(world, Job(prompt, sample, outcome.repeat))
    # The folder may be anyone's, so its verifiers and its metric are not run. The journal has their findings.
    judges, scoring = [_Replayed(spec, ledger) for spec in experiment.models.judge], domain.scoring
    if outcome.status == "scored" or outcome.prediction:
        panel = tuple(Judge(judge, scoring.prompt, expected_value=scoring.expected_value) for judge in judges)
        await Scorer(scoring.prompt, panel, repeats=scoring.repeats).judgements(sample, outcome.prediction)
    return PredictionDetail(
        **dict(world.exchanges[-1]),
        **outcome.model_dump(include=_SCORES),
        number=number,
        prompt=setting.prompt,
        part=predicted.part,
        step=predicted.step,
        edits=None if setting.edits is None else tuple(sorted(setting.edits)),
        params=None if setting.params is None else dict(setting.params),
        judgements=tuple(_asked(judges, outcome)),
    )


def _asked(judges: list[_Replayed], outcome: Outcome) -> Iterator[Exchange]:
    """A request with no reply is shown only where it may be why there is no score."""
    exchanges = (exchange for judge in judges for exchange in judge.exchanges)
    return (each for each in exchanges if each.reply is not None or outcome.status == "unscored")


def _world(experiment: Experiment, params: Mapping[str, Value] | None) -> ModelSpec:
    world = experiment.world_model()
    if not params or not experiment.sweep:
        return world
    return vary_world(world, build_space(experiment.sweep, world).settings(params))
