"""The charts of each kind of result."""

from collections.abc import Sequence
from itertools import accumulate

from autoprompt.reporting.html.charts import Chart, Point, Series, colour
from autoprompt.run.result import Fidelity, Round, StyleResult
from autoprompt.sweep.result import SweepStudy, SweepTrial


def search_chart(title: str, rounds: Sequence[Round], measure: str) -> Chart:
    """The best mix's estimate after each round, with a line for each style."""
    scored = [(r, r.score) for r in rounds if r.score is not None]
    # A style's gain is over its own draft, which is not the seed.
    seed = scored[-1][1] - scored[-1][0].gain if scored and scored[-1][0].style is None else None
    if seed is not None:
        # A round's own score moves with the samples met so far, even if the prompt stays the same.
        scored = [(r, min(seed + r.gain, 100)) for r, _ in scored]
    styles = list(dict.fromkeys(r.style for r, _ in scored))
    series = [
        Series(
            style or "best so far",
            [
                Point(r.evaluations, score, f"Round {r.round}: {score:.1f} after {r.evaluations:,} evaluations")
                for r, score in scored
                if r.style == style
            ],
            colour(number),
        )
        for number, style in enumerate(styles)
    ]
    if seed is not None:
        series.append(Series("seed", [Point(0, seed), Point(scored[-1][0].evaluations, seed)], "faint dashed", "line"))
    return Chart(title, series, "evaluations", f"{measure} on validation")


def styles_chart(title: str, styles: Sequence[StyleResult]) -> Chart:
    points = [
        Point(s.length, s.score, f"{s.style}: {s.score:.1f} with {s.length:,} characters", s.style)
        for s in styles
        if s.score is not None
    ]
    return Chart(title, [Series("", points, shape="dots")], "characters", "score on validation")


def fidelity_chart(title: str, turns: Sequence[Fidelity]) -> Chart:
    """A range of turns stands at its middle."""

    def point(part: Fidelity, score: float) -> Point:
        return Point((part.first_turn + part.last_turn) / 2, score, f"{score:.1f} on {part.samples:,} samples")

    series = [
        Series("real history", [point(part, part.usual) for part in turns], "c0"),
        Series("its own history", [point(part, part.score) for part in turns], "c1"),
    ]
    return Chart(title, series, "turn", "score")


def sweep_chart(title: str, study: SweepStudy) -> Chart:
    """Each trial at the evaluations that it and all trials before it took."""
    trials = [study.baseline, *study.trials]
    placed = [
        (trial, Point(spent, trial.score, _note(trial)))
        for trial, spent in zip(trials, accumulate(trial.samples for trial in trials), strict=True)
        if trial.score is not None
    ]
    series = _by_state(placed)
    if complete := [point for trial, point in placed if trial.state == "complete"]:
        series.insert(0, Series("best so far", _steps(complete, placed[-1][1].x), "c2", "line"))
    return Chart(title, series, "evaluations", "score on validation")


def front_chart(title: str, study: SweepStudy) -> Chart:
    placed = [
        (trial, Point(trial.tokens, trial.score, _note(trial), _front_label(trial)))
        for trial in (study.baseline, *study.trials)
        if trial.score is not None and trial.tokens is not None
    ]
    front = sorted((point for trial, point in placed if trial.on_front), key=lambda point: point.x)
    line = [Series("Pareto front", _steps(front, max(p.x for _, p in placed)), "c2", "line")] if front else []
    return Chart(title, [*line, *_by_state(placed)], "tokens a sample", "score on validation")


def _by_state(placed: Sequence[tuple[SweepTrial, Point]]) -> list[Series]:
    looks = {"pruned": "faint hollow", "running": "c3 hollow", "complete": "c0", "baseline": "c1"}
    return [
        Series(name, [p for t, p in placed if name == ("baseline" if t.number is None else t.state)], look, "dots")
        for name, look in looks.items()
    ]


def _steps(points: Sequence[Point], end: float) -> list[Point]:
    """The highest so far, as stairs."""
    stairs = [points[0]]
    for point in points[1:]:
        if point.y > stairs[-1].y:
            stairs += [Point(point.x, stairs[-1].y), point]
    return [*stairs, Point(end, stairs[-1].y)]


def _front_label(trial: SweepTrial) -> str:
    if trial.number is None:
        return "baseline"
    return f"trial {trial.number}" if trial.on_front else ""


def _note(trial: SweepTrial) -> str:
    name = "Baseline" if trial.number is None else f"Trial {trial.number}"
    return "\n".join([f"{name}: {trial.score:.1f}", *(f"{key}: {value}" for key, value in trial.params.items())])
