"""One evaluation: the world model predicts, and the scorer scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from autoprompt.data.trajectory import Sample
from autoprompt.errors import CallError
from autoprompt.models.calls import Model, Reply, Request
from autoprompt.prompts.prompt import Prompt
from autoprompt.scoring.extraction import read_reply
from autoprompt.scoring.outcome import Outcome
from autoprompt.scoring.scorer import Scorer
from autoprompt.scoring.settings import Objective


@dataclass(frozen=True)
class Job:
    prompt: Prompt
    sample: Sample
    repeat: int = 0


@dataclass(frozen=True)
class Prediction:
    text: str
    reply: Reply
    failure: str = ""
    """Why the reply holds no observation. An empty observation between closed tags is no failure."""


async def predict(world: Model, job: Job) -> Prediction:
    """Asks the world model for the job's observation. Raises `CallError` if the call failed."""
    messages = job.prompt.messages(job.sample)
    # Turns of one trajectory share a prefix only under one system prompt.
    affinity = f"{job.sample.trajectory.unit} {hash(messages[0].content)}"
    shared = len(messages[0].content), sum(len(message.content) for message in messages[:-1])
    reply = await world.complete(Request(messages, repeat=job.repeat, affinity=affinity, shared=shared))
    text = read_reply(reply.text, is_task=job.prompt.template.is_task)
    if reply.finish == "too_long":
        failure = "the request is too long for the model's context; set max_history_chars"
    elif reply.finish == "length":
        failure = "the reply was cut off; raise models.world.max_tokens"
    elif text is None and reply.why_empty():
        failure = reply.why_empty()
    elif text is None and (reply.reasoning or reply.text.strip()):
        failure = "the reply was all thinking, with no answer"
    elif text is None and not job.prompt.template.plain_turns:  # without tags, that is how silence is written
        failure = "the reply was empty"
    else:
        failure = ""
    return Prediction(text or "", reply, failure)


@dataclass(frozen=True)
class Evaluator:
    world: Model
    scorer: Scorer
    objective: Objective
    shortcut: bool = True
    """An exact match needs no judge call."""

    @property
    def rubric_hash(self) -> str | None:
        return None if self.objective == "rules" else self.scorer.prompt.hash

    async def evaluate(self, job: Job) -> Outcome:
        predicted = await self.predict(job)
        return predicted if isinstance(predicted, Outcome) else await self.score(job, predicted)

    async def predict(self, job: Job) -> Prediction | Outcome:
        """The prediction to score, or the outcome if there is none."""
        try:
            prediction = await predict(self.world, job)
        except CallError as error:
            return unscored(job, str(error))
        if prediction.failure:
            has_checks = any(check.turn == job.sample.index + 1 for check in job.sample.trajectory.checks)
            return Outcome(
                **_predicted_facts(job, prediction),
                status="model_failed",
                cause=prediction.failure,
                score=0,
                rules=0 if self.scorer.has_rules(job.sample) else None,
                rubric=None if self.objective == "rules" else 0,
                obeyed=0 if has_checks else None,
            )
        # It may wait long for the judge, and the model's thinking is most of its size.
        return replace(prediction, reply=replace(prediction.reply, text="", reasoning=""))

    async def score(self, job: Job, prediction: Prediction) -> Outcome:
        known = _predicted_facts(job, prediction)
        score = await self.scorer.score(job.sample, prediction.text, objective=self.objective, shortcut=self.shortcut)
        if score.value is None:
            return Outcome(**known, status="unscored", cause=score.error, findings=score.findings)
        return Outcome(
            **known,
            status="scored",
            score=score.value,
            rules=score.rules,
            rubric=score.rubric,
            dimensions=dict(score.dimensions),
            criteria=score.criteria,
            obeyed=score.obeyed,
            rubric_hash=score.rubric_hash,
            critique=score.critique,
            findings=score.findings,
            judge_shortened=score.judge_shortened,
        )


def coverage(outcomes: Sequence[Outcome]) -> float:
    return sum(outcome.status != "unscored" for outcome in outcomes) / len(outcomes) if outcomes else 1.0


def why_unscored(outcomes: Sequence[Outcome]) -> str:
    causes = Counter(outcome.cause for outcome in outcomes if outcome.status == "unscored")
    return unscored_message(causes, len(outcomes))


def unscored_message(causes: Counter[str], samples: int) -> str:
    return (
        f"{causes.total()} of {samples} samples went unscored, most often because: "
        f"{causes.most_common(1)[0][0].rstrip('.')}. The same command tries them again."
    )


def unscored(job: Job, cause: str) -> Outcome:
    return Outcome(**_facts(job), status="unscored", cause=cause)


def _predicted_facts(job: Job, prediction: Prediction) -> dict[str, Any]:
    return _facts(job) | {
        "prediction": prediction.text,
        "prompt_tokens": prediction.reply.prompt_tokens,
        "completion_tokens": prediction.reply.completion_tokens,
    }


def _facts(job: Job) -> dict[str, Any]:
    sample, trajectory = job.sample, job.sample.trajectory
    return {
        "sample": sample.id,
        "domain": trajectory.domain,
        "unit": trajectory.unit,
        "trajectory": trajectory.id,
        "turn": sample.index + 1,
        "repeat": job.repeat,
        "action": sample.action,
        "observation": sample.observation,
        "shortened": job.prompt.context.first_turn(sample) > 0,
    }
