"""`rubric label` and `rubric audit` in the terminal."""

from rich.console import Console

from autoprompt.calibration.labelling.result import AuditedGain, AuditResult, DrawResult
from autoprompt.reporting.formats import plain, points, span, table, usage_sentence


def print_draw(result: DrawResult, console: Console, *, audit: bool) -> None:
    lines = [
        f"Wrote {result.predictions} of {result.available} predictions to {result.file}. They are from "
        f"{result.trajectories} trajectories, and {result.at_random} were drawn at random.",
        "Fill in `score`, or the dimensions." if result.file.lower().endswith(".csv") else "Open it in a browser.",
        f"Then give the labels to {'`rubric audit --labels`' if audit else '`calibration.labels`'}.",
    ]
    console.print(plain(" ".join(lines)), soft_wrap=True)


def print_audit(result: AuditResult, console: Console) -> None:
    parts: dict[str, AuditedGain] = dict(result.domains)
    if len(parts) > 1:
        parts["all domains"] = result
    rows: list[tuple[str, ...]] = []
    for name, own in parts.items():
        run = own.judge
        rows.append((name, "the run", points(run.gain, "+"), span(run.gain_interval, "+"), run.verdict or "–"))
        rows.append(("", "labels alone", points(own.labels_alone, "+"), span(own.labels_alone_interval, "+"), ""))
        rows.append(("", "corrected", points(own.gain, "+"), span(own.gain_interval, "+"), own.verdict or "–"))
    title = f"Audited with {result.audited_by}, on {result.samples} samples from {result.trajectories} trajectories"
    console.print(plain(title, "bold"), soft_wrap=True)
    console.print(table("", ("", "", "gain", "interval", "verdict"), rows), "")
    for warning in result.warnings:
        console.print(plain(f"Warning: {warning}", "yellow"), soft_wrap=True)
    if result.gain is not None:
        console.print(plain(_variance_sentence(result)), soft_wrap=True)
    if result.usage:
        console.print(plain(f"Spent: {usage_sentence(result.usage)}"))
    console.print(plain(f"{_conclusion(result)} {result.reason}", "bold"), soft_wrap=True)


def _variance_sentence(result: AuditedGain) -> str:
    if result.variance_removed < 0.005:
        return "The run's own scores did not narrow the interval."
    worth = result.samples / max(1 - result.variance_removed, 0.01)
    return (
        f"The run's own scores removed {result.variance_removed:.0%} of the variance, so these {result.samples} "
        f"samples tell as much as about {worth:.0f} would alone."
    )


def _conclusion(result: AuditedGain) -> str:
    claimed = result.judge.verdict
    if result.verdict is None:
        return "There is no audited verdict."
    if result.overturned:
        return f"The audit overturns the run's `{claimed}`."
    if result.verdict == claimed:
        return f"The audit agrees: `{claimed}`."
    if result.verdict == "inconclusive":
        more = "" if result.complete else " More labels would narrow it."
        return f"The audit neither confirms nor overturns the run's `{claimed}`.{more}"
    return f"The audit finds `{result.verdict}`, where the run did not."
