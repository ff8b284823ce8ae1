"""How every summary writes a number, a table, a verdict and users' text."""

import re
from collections.abc import Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from autoprompt.run.result import ActionKind, Comparison, KindFigures, RunUsage

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_MOST_KINDS = 12


def plain(text: str, style: str = "") -> Text:
    """Text from data or a model, with no markup and no terminal escape."""
    return Text(_CONTROL.sub("\ufffd", text), style)


def table(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    made = Table(*headings, title=title or None, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        made.add_row(*map(plain, row))
    return made


def kinds_table(title: str, kinds: Sequence[KindFigures], sides: tuple[str, str] = ("seed", "best")) -> Table:
    """Scores by kind of action. Of many kinds, it shows those that lose, gain or give up most points."""
    telling = sorted(kinds, key=lambda kind: -max(kind.points_lost, abs(kind.points_gained or 0)))[:_MOST_KINDS]
    title += f", {len(telling)} of {len(kinds)}" if len(kinds) > len(telling) else ""
    if all(kind.baseline is None for kind in kinds):
        rows = [(cut(k.kind, 40), str(k.samples), points(k.score), points(k.points_lost)) for k in telling]
        return table(title, ("kind of action", "samples", "score", "points lost"), rows)
    paired = []
    for kind in telling:
        scores = points(kind.baseline), points(kind.score), points(kind.points_gained, "+"), points(kind.points_lost)
        paired.append((cut(kind.kind, 40), str(kind.samples), *scores))
    return table(title, ("kind of action", "samples", *sides, "points gained", "points still lost"), paired)


def points(value: float | None, sign: str = "") -> str:
    if value is None:
        return "–"
    text = f"{value:{sign}.1f}"
    return "0.0" if text == "-0.0" else text


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def cut(line: str, most: int) -> str:
    return line if len(line) <= most else line[: most - 1] + "…"


def span(interval: tuple[float, float] | None, sign: str = "") -> str:
    return " to ".join(points(end, sign) for end in interval) if interval else "–"


def verdict_sentence(comparison: Comparison) -> str:
    return f"{comparison.verdict.capitalize()}. {comparison.reason}" if comparison.verdict else comparison.reason


def usage_sentence(usage: RunUsage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    dollars = "" if usage.usd is None else f", ${usage.usd:,.2f}"
    sentence = f"{usage.evaluations:,} evaluations, {usage.calls:,} calls, {usage.tokens:,} tokens{cached}{dollars}."
    if not usage.failed_calls:
        return sentence
    amount = f"${usage.failed_usd:,.2f}" if usage.failed_usd else f"{usage.failed_tokens:,} tokens"
    return f"{sentence} That includes up to {amount} for {usage.failed_calls:,} more calls that gave no reply."


def list_forms(kind: ActionKind) -> str:
    return "; ".join(f"{form} ({turns})" for form, turns in kind.forms.items())
