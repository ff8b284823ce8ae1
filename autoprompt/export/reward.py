"""`Reward`: AgentWorld's hybrid reward, from 0 to 25, as a function for TRL and verl."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from autoprompt.arguments import as_path
from autoprompt.data.lines import parse_json
from autoprompt.data.records import from_record
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.experiment import ExperimentSource
from autoprompt.export.thinking import Thinking
from autoprompt.files import digest
from autoprompt.models.batch import run_all
from autoprompt.models.usage import Usage
from autoprompt.run.background import BackgroundGateway
from autoprompt.run.manifest import Manifest
from autoprompt.run.source import open_source
from autoprompt.scoring.extraction import read_reply
from autoprompt.scoring.scorer import RUBRIC_SHARE, Score, Scorer
from autoprompt.scoring.settings import Objective

LOWEST, HIGHEST = 5, 25
"""The rubric's mean, from 1 to 5, times five."""


@dataclass(frozen=True)
class Completion:
    sample: Sample
    prediction: str | None
    """None: the completion is empty or all thinking."""

    @classmethod
    def of(cls, message: Mapping[str, Any], ground_truth: Any, is_unfinished: bool) -> Self:
        """`ground_truth` is what `export rl` wrote."""
        truth = parse_json(ground_truth)
        if not isinstance(truth, dict) or "trajectory" not in truth:
            raise InputError("reward_model.ground_truth holds no trajectory. Train on a file that `export rl` wrote.")
        trajectory = from_record(truth["trajectory"], "reward_model.ground_truth")
        text = message.get("content") or ""
        prediction = read_reply(text, is_task=bool(truth.get("is_task")))
        # Without tags, an empty reply is how silence is written.
        is_silent = truth.get("plain_turns") and not text.strip() and not message.get("reasoning_content")
        if prediction is None and is_silent:
            prediction = ""
        return cls(Sample(trajectory, len(trajectory.turns) - 1), None if is_unfinished else prediction)


def hybrid_reward(score: Score, *, by_metric: bool = False) -> float | None:
    """The reward for a score under the objective `rubric`, or for a metric's alone. None if the judge failed."""
    if score.value is None:
        return None
    share = (score.rules or 0) / 100 if by_metric else score.passed
    if score.rubric is None:
        return HIGHEST * share
    judged = LOWEST + (HIGHEST - LOWEST) * score.value / 100
    return judged if score.rules is None else RUBRIC_SHARE * judged + (1 - RUBRIC_SHARE) * HIGHEST * share


class Reward:
    """0.9 × the rubric's mean × 5, plus 0.1 × 25 if the rule verifiers pass. A completion with no answer gets 0.

    A `metric` takes the rule verifiers' place. Where it is the objective, the reward is 25 × the metric.
    `source` is a run folder or an experiment, which gives the judges, rubrics and limits; its data is not read.
    `on_failure` is the reward when the judge fails: None, which TRL leaves out, or the paper's 0.
    `out` is a folder that keeps the ledger, so that a restart pays for no judgement twice. For workers on several
    machines it is a PostgreSQL URL. Without it, the rewards of one source that are open on a machine share its limits.
    `thinking` says whether the chat template opens `<think>` in the prompt. A completion that never closes it then
    gets 0. Left out, that is inferred from the prompts and the completions.
    """

    def __init__(
        self,
        source: ExperimentSource,
        *,
        on_failure: float | None = None,
        experiment: ExperimentSource | None = None,
        out: Path | str | None = None,
        thinking: bool | None = None,
    ) -> None:
        self._source = open_source(source, experiment)
        self._experiment = self._source.experiment
        self._by_metric = self._experiment.metric is not None
        metric_alone = self._by_metric and self._experiment.objective == "rules"
        if not metric_alone and not self._experiment.models.judge:
            raise InputError("models.judge is missing, and the reward needs it. Add it, or a `metric`.")
        judges = [] if metric_alone else [self._source.usable(spec) for spec in self._experiment.models.judge]
        for domain in self._source.results:
            self._source.scoring(domain).scorer(())  # refuses now what it would refuse in the middle of training
        self.on_failure = on_failure
        self.completions = self.judge_failed = self.model_failed = 0
        self._thinking = Thinking(thinking)
        is_url = isinstance(out, str) and "://" in out
        self._out = out if out is None or is_url else as_path(out, "out").absolute()
        self._background = self._open_gateway()
        self._judges = [self._background.gateway.model(spec, "judge") for spec in judges]
        self._scorers: dict[str, Scorer] = {}

    def __call__(
        self,
        completions: Sequence[Any],
        reward_model: Sequence[Mapping[str, Any]] = (),
        log_metric: Callable[[str, float], None] | None = None,
        **columns: Any,
    ) -> list[float | None]:
        """As TRL calls a reward function: with a batch of completions, and the other columns of their rows."""
        rewards = self._rewards(completions, [row.get("ground_truth") for row in reward_model], columns.get("prompts"))
        if log_metric and rewards:
            log_metric("rewards/judge_failed", rewards.count(None) / len(rewards))
        return [self.on_failure if reward is None else reward for reward in rewards]

    def verl(self, **arguments: Any) -> dict[str, float] | list[dict[str, float]]:
        """As verl calls `compute_score`: with `solution_str` and `ground_truth`, or in a batch with their plurals."""
        if self.on_failure is None:
            raise InputError("verl needs a number for every completion. Make the Reward with on_failure=0.")
        if "solution_strs" not in arguments:
            return self._for_verl(self._rewards([arguments["solution_str"]], [arguments["ground_truth"]])[0])
        return list(map(self._for_verl, self._rewards(arguments["solution_strs"], arguments["ground_truths"])))

    @property
    def usage(self) -> Usage:
        return self._background.usage()

    def close(self) -> None:
        self._background.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """A trainer's worker gets a reward of its own, with its own counts."""
        build = partial(type(self), on_failure=self.on_failure, out=self._out, thinking=self._thinking.is_opened)
        return build, (self._source,)

    def _open_gateway(self) -> BackgroundGateway:
        budget, name = self._experiment.budget, self._experiment.name
        if isinstance(self._out, str):
            return BackgroundGateway(budget, None, database=(self._out, f"reward/{name}"))
        if self._out is None and (budget.usd or budget.tokens):
            # A trainer builds the reward in each of its workers, and each would spend the whole limit.
            return BackgroundGateway(budget, None, shared_as=digest(Manifest.of(self._experiment, "reward", {}).key))
        return BackgroundGateway(budget, self._out)

    def _rewards(
        self, completions: Sequence[Any], truths: Sequence[Any], prompts: Sequence[Any] | None = None
    ) -> list[float | None]:
        if len(completions) != len(truths):
            raise InputError(
                f"There are {len(completions)} completions and {len(truths)} rows of `reward_model`. Train on a file "
                "that `export rl` wrote, and keep that column."
            )
        messages = [{"content": each} if isinstance(each, str) else each[-1] for each in completions]
        unfinished = self._thinking.unfinished(messages, prompts or ())
        parsed = [Completion.of(*parts) for parts in zip(messages, truths, unfinished, strict=True)]
        limit = 2 * max((judge.spec.concurrency for judge in self._judges), default=16)
        return self._background.call(partial(run_all, parsed, self._reward, limit=limit))

    async def _reward(self, completion: Completion) -> float | None:
        self.completions += 1
        if completion.prediction is None:
            self.model_failed += 1
            return 0.0
        domain = completion.sample.trajectory.domain
        if domain not in self._scorers:
            self._scorers[domain] = self._source.scoring(domain).scorer(self._judges)
        shortcut = self._experiment.judging.skips_exact_matches
        scorer = self._scorers[domain]
        objective: Objective = "rubric" if self._judges else "rules"
        score = await scorer.score(completion.sample, completion.prediction, objective=objective, shortcut=shortcut)
        if score.value is None:
            self.judge_failed += 1
            if str(self.judge_failed).rstrip("0") == "1":  # the 1st, 10th, 100th, …
                message = "Warning: the judge has failed on %d of %d completions, the last because: %s"
                logging.getLogger(__name__).warning(message, self.judge_failed, self.completions, score.error)
        if self._experiment.objective == "rubric" and (self._by_metric or self._experiment.kind == "task"):
            score = replace(score, rules=None)
        return hybrid_reward(score, by_metric=self._by_metric)

    def _for_verl(self, reward: float | None) -> dict[str, float]:
        return {"score": (self.on_failure or 0.0) if reward is None else reward, "judge_failed": float(reward is None)}
