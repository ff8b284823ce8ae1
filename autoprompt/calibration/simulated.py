"""Simulated observations for the Turing test: stored ones, or a world model's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autoprompt.calibration.perturbations import Case
from autoprompt.data.layout import strip_marker
from autoprompt.data.lines import Line, read_lines
from autoprompt.data.rows import bare_action, row_sample
from autoprompt.data.trajectory import Sample
from autoprompt.errors import CallError, InputError, RunError
from autoprompt.files import digest
from autoprompt.models.batch import run_all
from autoprompt.models.calls import Model
from autoprompt.prompts.prompt import Prompt
from autoprompt.run.folder import RunFolder
from autoprompt.scoring.evaluator import Job, predict
from autoprompt.scoring.extraction import extract_observation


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


def load_predictions(path: Path, samples: Sequence[Sample]) -> dict[str, str]:
    """By sample id, for those of `samples` that a run folder or a file of benchmark rows has a prediction for."""
    if path.is_dir():
        stored = {o.sample: o.prediction for o in RunFolder.open(path).outcomes() if o.status == "scored"}
        return {sample.id: stored[sample.id].strip() for sample in samples if sample.id in stored}
    stored = dict(found for line in read_lines(path) if (found := _row_prediction(line)))
    return {sample.id: stored[key] for sample in samples if (key := _turn_key(sample)) in stored}


async def predict_all(world: Model, prompt: Prompt, samples: Sequence[Sample]) -> dict[str, str]:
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
