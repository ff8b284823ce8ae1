"""What `rubric calibrate` and `rubric tune` share: their models and their simulated observations."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from autoprompt.calibration.simulated import Simulated, load_predictions, predict_all
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.files import digest
from autoprompt.models.calls import Role
from autoprompt.models.settings import ModelSpec
from autoprompt.run.inputs import Domain
from autoprompt.run.session import Session
from autoprompt.scoring.verifiers.custom import place_of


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
        if not (stored := load_predictions(path, samples)):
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
        predictions = await session.journal.once(step, names, partial(predict_all, world, domain.seed, planned))
        return Simulated.of(samples, predictions)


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
