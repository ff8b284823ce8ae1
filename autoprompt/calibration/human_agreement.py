"""A judge's agreement with people, and theirs with each other.

The judge is set against one person at a time, so that the two figures compare. It prefers the prediction that it
scores higher, since scores are what a search uses.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from statistics import fmean

from autoprompt.calibration.card import (
    Agreement,
    Concordance,
    Disagreement,
    PersonSaid,
    agreement_figure,
    mean_figure,
    rate_figure,
)
from autoprompt.calibration.judge_runner import Grade, Grades
from autoprompt.calibration.labels import OVERALL, Labelled, Rating, Scale, from_points, to_points, weighted_mean
from autoprompt.calibration.perturbations import is_tie
from autoprompt.prompts.excerpts import clip
from autoprompt.stats.agreement import kappa, rank_correlation, weighted_kappa

MOST_DISAGREEMENTS = 10
_LEAST_GAP = 12.5
"""Points: half a step on a scale of five. A smaller difference is rounding."""
_EXCERPT = 1500

Row = tuple[str, float, float]
"""A case's cluster, a person's label, and the other side's."""


@dataclass(frozen=True)
class LabelReader:
    """Sets one domain's labels against grades."""

    scale: Scale
    weights: Mapping[str, float]

    def against_scores(self, labelled: Sequence[Labelled], grades: Grades) -> Agreement | None:
        return self._scores(labelled, grades, lambda rating: rating.overall(self.weights), self._judge_overall)

    def against_dimension(self, name: str, labelled: Sequence[Labelled], grades: Grades) -> Agreement | None:
        return self._scores(labelled, grades, lambda r: r.dimensions.get(name), lambda _, grade: grade.dimensions[name])

    def against_preferences(self, labelled: Sequence[Labelled], grades: Grades) -> Agreement | None:
        if not (pairs := [each for each in labelled if each.preferences]):
            return None
        leads = [(each, grades.difference(*each.cases)) for each in pairs]
        rows = [(_unit(each), p.choice, lead) for each, lead in leads if lead is not None for p in each.preferences]
        people = [(_unit(each), a.choice, b.choice) for each in pairs for a, b in permutations(each.preferences, 2)]
        return Agreement(**dict(_of_choices(rows)), ceiling=_of_choices(people) if people else None)

    def gap(self, labelled: Labelled, grades: Grades) -> float | None:
        """From 0 to 100: how far the judge is from the people, overall and on the dimensions that they scored."""
        if any(grades[case].score is None for case in labelled.cases):
            return None
        if labelled.preferences:
            return 50 * abs(labelled.choice - _choice(grades.difference(*labelled.cases) or 0))
        both = self.both_scores(labelled, grades[labelled.cases[0]]).values()
        return fmean(abs(to_points(theirs, self.scale) - to_points(ours, self.scale)) for theirs, ours in both)

    def both_scores(self, labelled: Labelled, grade: Grade) -> dict[str, tuple[float, float]]:
        """The people's mean and the judge's score, on the labels' scale: by dimension, and `OVERALL`."""
        ours = {OVERALL: grade.score or 0, **grade.dimensions}
        return {name: (theirs, from_points(ours[name], self.scale)) for name, theirs in labelled.mean_scores().items()}

    def disagreements(
        self, labelled: Sequence[Labelled], grades: Grades, sealed: Collection[str]
    ) -> Iterator[Disagreement]:
        """The largest first. `sealed` has the keys of the trajectories whose texts stay hidden."""
        gaps = [(self.gap(each, grades) or 0, each) for each in labelled if each.sample.trajectory.key not in sealed]
        for gap, each in sorted(gaps, key=lambda row: -row[0])[:MOST_DISAGREEMENTS]:
            if gap >= _LEAST_GAP:
                yield self._disagreement(each, gap, grades)

    def _disagreement(self, labelled: Labelled, gap: float, grades: Grades) -> Disagreement:
        graded = [grades[case] for case in labelled.cases]
        people = [
            PersonSaid(rater=r.rater, score=r.score, dimensions=dict(r.dimensions), note=r.note)
            for r in labelled.ratings
        ]
        choices = {1: "a", -1: "b", 0: "tie"}
        people += [PersonSaid(rater=p.rater, preference=choices[p.choice], note=p.note) for p in labelled.preferences]
        scored = {name for rating in labelled.ratings for name in rating.dimensions}
        return Disagreement(
            sample=labelled.sample.id,
            label=labelled.sample.label,
            gap=gap,
            action=clip(labelled.sample.action, _EXCERPT),
            real=clip(labelled.sample.observation, _EXCERPT),
            predictions=tuple(clip(case.text, _EXCERPT) for case in labelled.cases),
            people=tuple(people),
            judge_scores=tuple(from_points(grade.score or 0, self.scale) for grade in graded),
            judge_dimensions={n: from_points(s, self.scale) for n, s in graded[0].dimensions.items() if n in scored},
            judge_reasoning=tuple(grade.reasoning for grade in graded),
        )

    def _judge_overall(self, rating: Rating, grade: Grade) -> float:
        if rating.score is not None:
            return grade.score or 0
        return weighted_mean({name: grade.dimensions[name] for name in rating.dimensions}, self.weights)

    def _scores(
        self,
        labelled: Sequence[Labelled],
        grades: Grades,
        theirs: Callable[[Rating], float | None],
        ours: Callable[[Rating, Grade], float],
    ) -> Agreement | None:
        rows, at_random, people = [], [], []
        is_labelled = False
        for each in labelled:
            given = [(rating, score) for rating in each.ratings if (score := theirs(rating)) is not None]
            if not given:
                continue
            is_labelled = True
            people += [(_unit(each), a, b) for (_, a), (_, b) in permutations(given, 2)]
            grade = grades[each.cases[0]]
            if grade.score is None:
                continue
            for rating, score in given:
                row = _unit(each), score, from_points(ours(rating, grade), self.scale)
                rows.append(row)
                if rating.chance:
                    at_random.append(row)
        if not is_labelled:
            return None
        return Agreement(
            **dict(self._of_scores(rows)),
            ceiling=self._of_scores(people) if people else None,
            at_random=self._of_scores(at_random) if 0 < len(at_random) < len(rows) else None,
        )

    def _of_scores(self, rows: Sequence[Row]) -> Concordance:
        low = self.scale[0]
        # Where people gave whole scores, the judge's are put in the same categories.
        whole = all(float(theirs).is_integer() for _, theirs, _ in rows)
        in_categories = [(unit, a, float(int(b - low + 0.5) + low) if whole else b) for unit, a, b in rows]
        errors = [(unit, to_points(b, self.scale) - to_points(a, self.scale)) for unit, a, b in rows]
        return Concordance(
            kappa=agreement_figure(weighted_kappa, in_categories),
            rank_correlation=agreement_figure(rank_correlation, rows),
            mean_error=mean_figure([(unit, abs(error)) for unit, error in errors], low=0),
            bias=mean_figure(errors),
        )


def _of_choices(rows: Sequence[Row]) -> Concordance:
    choices = [(unit, theirs, _choice(lead)) for unit, theirs, lead in rows]
    return Concordance(
        kappa=agreement_figure(kappa, choices),
        rank_correlation=agreement_figure(rank_correlation, rows),
        accuracy=rate_figure([(unit, theirs == ours) for unit, theirs, ours in choices if theirs]),
    )


def _choice(lead: float) -> int:
    """1 if the judge prefers the first of a pair, -1 if the second, and 0 for a tie."""
    if is_tie(lead):
        return 0
    return 1 if lead > 0 else -1


def _unit(labelled: Labelled) -> str:
    return labelled.sample.trajectory.unit
