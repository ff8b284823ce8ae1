"""The closing summaries of the `rubric` commands."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.rule import Rule

from autoprompt.calibration.card_table import card_parts, pair_lines
from autoprompt.calibration.result import Accuracy, CalibrationResult, ReweightResult, RubricTuneResult, TunedRubric
from autoprompt.reporting.evidence import outlook
from autoprompt.reporting.formats import cut, plain, points, span, table, usage_sentence, verdict_sentence
from autoprompt.run.verdict import LEAST_TRAJECTORIES


def print_rubric_summary(result: CalibrationResult | RubricTuneResult, console: Console) -> None:
    for part in _calibration(result) if isinstance(result, CalibrationResult) else _tuning(result):
        console.print(part)
    for warning in result.warnings:
        console.print(plain(f"Warning: {warning}", "yellow"), soft_wrap=True)
    console.print(plain(f"Spent: {usage_sentence(result.usage)}"))
    if isinstance(result, CalibrationResult):
        console.print(plain(f"\n{result.summary}", "bold green" if result.fit else "bold"), soft_wrap=True)
    elif result.status != "complete":
        console.print(plain(f"This run is not complete ({result.status.replace('_', ' ')}).", "bold"))


def print_reweighting(result: ReweightResult, console: Console) -> None:
    paired = any(domain.before.winner for domain in result.domains.values())
    columns = ("seed", "best", "gain", "interval", "verdict") if paired else ("score",)
    rows: list[tuple[str, ...]] = []
    for name, domain in result.domains.items():
        for label, side in (("the run's", domain.before), ("new", domain.after)):
            if paired:
                gain = points(side.gain, "+"), span(side.gain_interval, "+"), side.verdict or "–"
                rows.append((name, label, points(side.baseline), points(side.score), *gain))
            else:
                rows.append((name, label, points(side.score)))
    console.print(table("", ("domain", "weights", *columns), rows))
    if not paired:
        console.print("This run scored one prompt, so it has no winner.")
        return
    for name, domain in result.domains.items():
        change = f"changes from {domain.before.winner} to" if domain.winner_changed else "does not change:"
        console.print(plain(f"In {name} the winner {change} {domain.after.winner}.", "bold"))
    console.print("Weights that were chosen after seeing the test show how firm a result is. They prove no gain.")


def _calibration(result: CalibrationResult) -> Iterator[RenderableType]:
    for card in result.cards:
        yield from card_parts(card)
    yield from (plain(line) for pair in result.judge_pairs for line in pair_lines(pair))


def _tuning(result: RubricTuneResult) -> Iterator[RenderableType]:
    for name, tuned in result.domains.items():
        yield Rule(plain(name, "bold"), align="left")
        if tuned.edits:
            yield _edits(tuned)
        yield from (plain(f"Refused, because {r.reason}: {r.text}".rstrip(": "), "dim") for r in tuned.refused[:5])
        yield from _verdict(tuned, "Agreement with labels" if result.tuned_for == "labels" else "Percent right")


def _edits(tuned: TunedRubric) -> RenderableType:
    rows = [
        (e.id, points(e.effect, "+"), span(e.interval, "+"), e.state, e.source, cut(f"{e.kind}: {e.text}", 400))
        for e in tuned.edits
    ]
    title = "Each edit's effect on accuracy (exploratory: the same data chose the edits)"
    effects = table(title, ("id", "effect", "95% interval", "state", "from", "edit"), rows)
    effects.columns[0].no_wrap = True
    return effects


def _verdict(tuned: TunedRubric, measure: str) -> Iterator[RenderableType]:
    if tuned.samples:
        rows = [_row(f"{kind} *" if kind in tuned.unseen_kinds else kind, own) for kind, own in tuned.kinds.items()]
        if tuned.unseen:
            rows.append(_row("never seen (*)", tuned.unseen))
        title = f"\n{measure} on {tuned.trajectories} held-out trajectories"
        yield table(title, ("", "cases", "seed", "tuned", "gain", "interval"), [*rows, _row("verdict", tuned)])
        if any(own.trajectories < LEAST_TRAJECTORIES for own in tuned.kinds.values()):
            yield plain(f"A row with under {LEAST_TRAJECTORIES} trajectories has no interval.", "dim")
    yield plain(f"\n{verdict_sentence(tuned)}", "bold")
    if note := outlook(tuned, "the tuned rubric"):
        yield plain(note)
    if tuned.kappa:
        yield plain(f"Kappa with people: {tuned.kappa[0]:.2f} under the seed, and {tuned.kappa[1]:.2f} once tuned.")
    if tuned.unseen and tuned.rubric_hash != tuned.seed_hash:
        yield plain(f"On the kinds that it never saw: {verdict_sentence(tuned.unseen)}")
    doubt = "" if tuned.verdict == "improved" else " It is likely better, but not proven."
    use = f"Use {tuned.rubric_file} in the run folder.{doubt}"
    yield plain(f"{use}\n" if tuned.recommended == "best" else "Keep the seed rubric.\n")


def _row(name: str, accuracy: Accuracy) -> tuple[str, ...]:
    scores = points(accuracy.baseline), points(accuracy.score), points(accuracy.gain, "+")
    return name, str(accuracy.samples), *scores, span(accuracy.as_shown().gain_interval, "+")
