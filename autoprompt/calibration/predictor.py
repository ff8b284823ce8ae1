"""Simulated observations for the Turing test, and the models that `rubric calibrate` and `rubric tune` call."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from autoprompt.calibration.perturbations import Case
from autoprompt.data.layout import strip_marker
from autoprompt.data.lines import Line, read_lines
from autoprompt.data.rows import bare_action, row_sample
from autoprompt.data.trajectory import Sample
from autoprompt.errors import CallError, InputError, RunError
from autoprompt.experiment import Experiment
from autoprompt.files import digest
from autoprompt.models.batch import run_all
from autoprompt.models.calls import Model, Role
from autoprompt.models.settings import ModelSpec
from autoprompt.prompts.prompt import Prompt
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain
from autoprompt.run.session import Session
from autoprompt.scoring.evaluator import Job, predict
from autoprompt.scoring.extraction import extract_observation
from autoprompt.scoring.verifiers.custom import place_of


@dataclass(frozen=True)
class Simulated:
    cases: tuple[Case, ...]
    """Those that differ from the real observation."""
    identical: int

    @classmethod
    def of(cls, samples: Sequence[Sample], predictions: Mapping[str, str]) -> "Simulated":
        cases = [Case(sample, predictions[sample.id]) for sample in samples if sample.id in predictions]
        differing = tuple(case for case in cases if case.text != strip_marker(case.sample.observation))
        return cls(differing, len(cases) - len(differing))


@dataclass(frozen=True)
class Predictor:
    """Where the Turing test's simulated observations come from."""

    stored: Mapping[str, str] | None
    """By sample id. None: the world model is asked."""

    @classmethod
    def of(cls, experiment: Experiment, samples: Sequence[Sample]) -> "Predictor | None":
        """None if the experiment has neither stored predictions nor a world model."""
        if (path := experiment.calibration.predictions) is None:
            return cls(None) if experiment.models.world else None
        if not (stored := _load_predictions(path, samples)):
            raise InputError(
                f"calibration.predictions: {path} has no prediction for a turn that this run may use. "
                "Name a run of `evaluate` on the same data: one of `optimize` keeps only the test split."
            )
        return cls(stored)

    @property
    def hashes(self) -> dict[str, str]:
        return {} if self.stored is None else {"calibration.predictions": digest(dict(self.stored))}

    @property
    def sources(self) -> dict[str, str]:
        return {} if self.stored is None else {"calibration.predictions": json.dumps(dict(self.stored))}

    def usable(self, samples: Sequence[Sample]) -> list[Sample]:
        return [sample for sample in samples if self.stored is None or sample.id in self.stored]

    async def predict(self, session: Session, domain: Domain, samples: Sequence[Sample]) -> Simulated:
        if self.stored is not None:
            return Simulated.of(samples, self.stored)
        session.progress.phase(f"predicting {domain.name}")
        world = session.gateway.model(session.experiment.world_model(), "world")
        # A call that failed stays missing, or a resumed search would ask other questions than it did before.
        names = [sample.id for sample in samples]
        step = f"predicted/{digest(names)}"
        planned = [domain.samples[name] for name in session.journal.decide(step, lambda: names)]
        predictions = await session.journal.once(step, names, partial(_predict_all, world, domain.seed, planned))
        return Simulated.of(samples, predictions)


def _load_predictions(path: Path, samples: Sequence[Sample]) -> dict[str, str]:
    """By sample id, for those of `samples` that a run folder or a file of benchmark rows has a prediction for."""
    if path.is_dir():
        stored = {o.sample: o.prediction for o in RunFolder.open(path).outcomes() if o.status == "scored"}
        return {sample.id: stored[sample.id].strip() for sample in samples if sample.id in stored}
    stored = dict(found for line in read_lines(path) if (found := _row_prediction(line)))
    return {sample.id: stored[key] for sample in samples if (key := _turn_key(sample)) in stored}


async def _predict_all(world: Model, prompt: Prompt, samples: Sequence[Sample]) -> dict[str, str]:
    """By sample id. A reply with no observation in it is left out: telling it from the real one would prove nothing."""
    errors: list[CallError] = []

    async def work(sample: Sample) -> str | None:
        try:
            prediction = await predict(world, Job(prompt, sample))
        except CallError as error:
            errors.append(error)
            return None
        return None if prediction.failure else prediction.text

    texts = await run_all(samples, work, limit=2 * world.spec.concurrency)
    if len(errors) > 0.05 * len(samples):
        raise RunError(
            f"{len(errors)} of {len(samples)} calls to the world model failed: {errors[0]} "
            "Finished calls are kept, and the same command tries the rest again."
        )
    return {sample.id: text for sample, text in zip(samples, texts, strict=True) if text is not None}


def _row_prediction(line: Line) -> tuple[str, str] | None:
    if not isinstance(line.value, dict) or not isinstance(line.value.get("gen"), str):
        raise InputError(
            f"{line.place}: this row has no `gen`. Give calibration.predictions a run folder, or what `infer` wrote."
        )
    text = extract_observation(line.value["gen"])
    return None if text is None else (_turn_key(row_sample(line.value, line.place)), strip_marker(text))


def _turn_key(sample: Sample) -> str:
    """The same for a turn of a trajectory and for the benchmark row that was made from it."""
    turns = sample.trajectory.turns[: sample.index + 1]
    return digest([(bare_action(turn).strip(), strip_marker(turn.observation)) for turn in turns])


def require_expected(domains: Sequence[Domain]) -> None:
    lacking = [sample for domain in domains for sample in domain.samples.values() if sample.expected is None]
    if lacking:
        raise InputError(
            f"data: {place_of(lacking[0])} has no expected output, and a judge is examined on changed copies of "
            "those. Give only the rows that have one."
        )


def judging_models(experiment: Experiment, predictor: Predictor | None) -> list[tuple[ModelSpec, Role]]:
    if not experiment.models.judge:
        raise InputError("models.judge is missing. Add it, such as `judge: {model: NAME, base_url: URL}`.")
    models: list[tuple[ModelSpec, Role]] = [(spec, "judge") for spec in experiment.models.judge]
    return [*models, (experiment.world_model(), "world")] if predictor and predictor.stored is None else models
