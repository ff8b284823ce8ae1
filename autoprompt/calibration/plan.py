"""What one domain's report cards will be made from, settled before any call so that it fits the budget."""

from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from autoprompt.calibration.labels import Labelled, Labels
from autoprompt.calibration.perturbations import Case, Perturbation
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError

StoredPerturbation = tuple[str, str, tuple[str, int], tuple[str, int]]
"""As a journal holds it: the kind, the sample's id, and each side's text and repeat."""


@dataclass(frozen=True)
class ExamPlan:
    by_kind: Mapping[str, Sequence[Perturbation]]
    turing: Sequence[Sample] = ()
    labels: Labels = field(default_factory=Labels)
    labelled: Sequence[Labelled] = ()
    """What a rubric is tuned or tested on. A card uses all of `labels`."""

    @property
    def perturbations(self) -> list[Perturbation]:
        return [perturbation for perturbations in self.by_kind.values() for perturbation in perturbations]

    @property
    def cases(self) -> list[Case]:
        return (
            [case for perturbation in self.perturbations for case in (perturbation.reference, perturbation.changed)]
            + self.labels.cases
            + [case for each in self.labelled for case in each.cases]
        )

    @property
    def evaluations(self) -> int:
        """A text counts once, however many judges see it, and a pair of the Turing test once for each order."""
        return len({case.key for case in self.cases}) + 2 * len(self.turing)

    def first(self, cases: int) -> "ExamPlan":
        by_kind = {kind: perturbations[:cases] for kind, perturbations in self.by_kind.items()}
        return replace(self, by_kind=by_kind, turing=self.turing[:cases], labelled=self.labelled[:cases])


@dataclass(frozen=True)
class StoredPlan:
    """An `ExamPlan` as a journal holds it. Its labels are among the run's inputs."""

    perturbations: tuple[StoredPerturbation, ...]
    turing: tuple[str, ...]
    labelled: tuple[str, ...] = ()

    @classmethod
    def of(cls, plan: ExamPlan) -> "StoredPlan":
        return cls(
            tuple(map(_stored, plan.perturbations)),
            tuple(sample.id for sample in plan.turing),
            tuple(each.id for each in plan.labelled),
        )

    def load(self, samples: Mapping[str, Sample], labels: Labels | None = None) -> ExamPlan:
        by_kind: dict[str, list[Perturbation]] = {}
        for kind, name, reference, changed in self.perturbations:
            perturbation = Perturbation(kind, Case(samples[name], *reference), Case(samples[name], *changed))
            by_kind.setdefault(kind, []).append(perturbation)
        turing, labels = [samples[name] for name in self.turing], labels or Labels()
        if not self.labelled:
            return ExamPlan(by_kind, turing, labels)
        by_id = {each.id: each for each in labels.by_case()}
        return ExamPlan(by_kind, turing, labelled=[by_id[name] for name in self.labelled])


def _stored(perturbation: Perturbation) -> StoredPerturbation:
    reference, changed = perturbation.reference, perturbation.changed
    return perturbation.kind, perturbation.sample.id, (reference.text, reference.repeat), (changed.text, changed.repeat)


def fit_to_budget(
    plans: Mapping[str, ExamPlan],
    cases: int,
    budget: int,
    cost_of: Callable[[ExamPlan], int] = lambda plan: plan.evaluations,
) -> tuple[dict[str, ExamPlan], int]:
    """The plans with as many cases of each kind as the budget allows, and that number."""

    def cost(count: int) -> int:
        return sum(cost_of(plan.first(count)) for plan in plans.values())

    if cost(1) > budget:
        raise InputError(
            f"budget.evaluations: {budget} is too few for one case of each kind, which takes {cost(1)}. "
            f"A card that can pass a judge takes about {cost(15)}. Raise it."
        )
    fits = 1 + bisect(range(2, cases + 1), budget, key=cost)
    return {domain: plan.first(fits) for domain, plan in plans.items()}, fits
