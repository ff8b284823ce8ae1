"""Samples in the terminal, and in a notebook."""

import html
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, RenderableType
from rich.rule import Rule

from autoprompt.inspection.result import Exchange, PredictionDetail, SampleDetail, SampleList, SampleRow
from autoprompt.reporting.formats import cut, kinds_table, plain, points, table

MOST_ROWS = 30
_NOTEBOOK_ROWS, _NOTEBOOK_CHARS = 10, 500


def print_list(
    listed: SampleList, console: Console, most: int | None = None, cure: str = "Narrow them down, or raise --limit."
) -> None:
    rows = listed.samples[: most or MOST_ROWS]
    sides = any(row.best is not None for row in rows)
    scores = ["seed", "best", "mean"] if sides else ["score"]
    headings = ["sample", "split", *scores, "runs", "kind", "action"]
    made = table("", headings, [_cells(row, sides) for row in rows])
    made.expand = True
    for column in made.columns:  # an id that is cut or folded cannot be copied
        column.no_wrap = True
    made.columns[-1].ratio = 1
    console.print(made if rows else plain("No sample matches."))
    if listed.matching > len(rows):
        console.print(plain(f"\nThese are {len(rows):,} of {listed.matching:,}. {cure}"))
    if len(listed.by_kind) > 1:
        console.print("", kinds_table("These samples by kind of action", listed.by_kind))
    if listed.sealed:
        console.print(plain(f"\n{listed.sealed:,} samples of the test are sealed, and not shown."))
    if listed.note:
        console.print(plain(f"\n{listed.note}"), soft_wrap=True)


def list_html(listed: SampleList) -> str:
    console = _recorder()
    print_list(listed.model_copy(update={"by_kind": ()}), console, _NOTEBOOK_ROWS, "`.to_pandas()` has a row for each.")
    return _as_html(console)


def sample_html(sample: SampleDetail) -> str:
    console = _recorder()
    console.print(_title(sample))
    _print(_section("Action", cut(sample.action, _NOTEBOOK_CHARS)), console)
    _print(_section("Real observation", cut(sample.observation or "", _NOTEBOOK_CHARS)), console)
    title = f"Its predictions, the lowest first. `.predictions` has all {len(sample.predictions)}, with their messages"
    console.print("", _predictions_table(title, _ranked(sample)[:_NOTEBOOK_ROWS]))
    return _as_html(console)


def _recorder() -> Console:
    return Console(file=io.StringIO(), record=True, width=110, force_jupyter=False)


def _as_html(console: Console) -> str:
    """The classes keep MathJax from reading dollar signs."""
    text = html.escape(console.export_text())
    return f'<pre class="tex2jax_ignore mathjax_ignore" style="white-space: pre-wrap">{text}</pre>'


def print_sample(sample: SampleDetail, console: Console, numbers: Sequence[int] = ()) -> None:
    """In full: the predictions with these `numbers`, or else the lowest and the highest."""
    console.print(_title(sample), soft_wrap=True)
    if sample.history:
        turns = [(str(n), _line(turn.action), _line(turn.observation)) for n, turn in enumerate(sample.history, 1)]
        console.print("", table("History, which the messages hold in full", ("turn", "action", "observation"), turns))
    parts = [*_section("Action", sample.action), *_section("Real observation", sample.observation or "")]
    _print(parts, console)
    ranked = _ranked(sample)
    if numbers:
        chosen = [each for each in ranked if each.number in numbers]
    else:
        chosen = [ranked[0], ranked[-1]] if len(ranked) > 1 else ranked
    if len(ranked) > len(chosen) or not ranked:
        console.print("", _predictions_table("Its predictions. `--prediction N` opens another", ranked))
    printed: set[str] = set()
    for prediction in chosen:
        _print(_prediction(prediction, printed), console)


def _title(sample: SampleDetail) -> RenderableType:
    return plain(f"{sample.label} ({sample.sample}): {sample.domain}, {sample.split}", "bold")


def _ranked(sample: SampleDetail) -> list[PredictionDetail]:
    return sorted(sample.predictions, key=lambda each: -1 if each.score is None else each.score)


def _predictions_table(title: str, predictions: Sequence[PredictionDetail]) -> RenderableType:
    rows = [
        (str(p.number), points(p.score), p.part or "", _prompt(p), _line(p.cause or p.prediction or ""))
        for p in predictions
    ]
    return table(title, ("", "score", "part", "prompt", "prediction"), rows)


def _prediction(own: PredictionDetail, printed: set[str]) -> Iterator[RenderableType]:
    yield ""
    if own.part is None:
        yield Rule(plain("The request under the seed. It has not been sent.", "bold"), characters="═", align="left")
        yield from _messages("World model", own, printed)
        return
    yield Rule(plain(f"Prediction {own.number}: {points(own.score)}", "bold"), characters="═", align="left")
    yield plain(f"In {own.step}, under: {_prompt(own)}")
    yield from _call("World model", own, printed)
    if own.prediction != own.reply:
        yield from _section("The prediction that was scored", own.prediction or "")
    for judgement in own.judgements:
        yield from _call(f"Judge {judgement.model}", judgement, printed)
    figures = {"score": own.score, "rubric": own.rubric, "rules": own.rules, **own.dimensions}
    lines = [", ".join(f"{name} {points(score)}" for name, score in figures.items() if score is not None)]
    if own.cause:
        lines.append(f"{(own.status or '').replace('_', ' ')}: {own.cause}")
    lines += [f"{each.rule} {points(each.score)}: {each.reason}".rstrip(": ") for each in own.findings]
    if not own.findings and not own.judgements:
        lines.append(own.critique)
    yield from _section("Scores and each rule's finding", "\n".join(filter(None, lines)))


def _call(who: str, exchange: Exchange, printed: set[str]) -> Iterator[RenderableType]:
    yield from _messages(who, exchange, printed)
    if exchange.reply is None:
        yield plain(
            "\nThe ledger has no reply to these messages. The call failed, or the ledger is lost, or the run's "
            "release wrote its request otherwise.",
            "yellow",
        )
        return
    if exchange.reasoning:
        yield from _section(f"{who}, reasoning", exchange.reasoning)
    yield from _section(f"{who}, reply", exchange.reply)


def _messages(who: str, exchange: Exchange, printed: set[str]) -> Iterator[RenderableType]:
    """A long history is printed once."""
    for number, message in enumerate(exchange.messages, 1):
        key = f"{who} {number} {message['content']}"
        is_repeated = key in printed and len(message["content"]) > 200
        yield from _section(f"{who}, {message['role']} message", "(as above)" if is_repeated else message["content"])
        printed.add(key)


def _section(title: str, text: str) -> Iterator[RenderableType]:
    yield ""
    yield Rule(plain(title, "bold"), align="left")
    yield plain(text) if text else plain("(empty)", "dim")


def _print(parts: Iterable[RenderableType], console: Console) -> None:
    for part in parts:
        console.print(part, soft_wrap=not isinstance(part, Rule))


def _prompt(own: PredictionDetail) -> str:
    settings = [f"{name}={value}" for name, value in (own.params or {}).items()]
    edits = ["with edits", *sorted(own.edits)] if own.edits else []
    return " ".join([own.prompt, *edits, *settings])


def _cells(row: SampleRow, sides: bool) -> list[str]:
    failures = {"failed": row.model_failed, "unscored": row.unscored}
    runs = ", ".join([str(row.predictions), *(f"{count} {what}" for what, count in failures.items() if count)])
    scores = [row.seed, row.best, row.score] if sides else [row.score]
    return [row.sample, row.split, *map(points, scores), runs, cut(row.kind or "", 20), _line(_arguments(row.action))]


def _arguments(action: str) -> str:
    """A tool call's arguments, since the kind names its tool already."""
    call = re.fullmatch(r'\{"name": "[^"]*", "arguments": (.*?)\}?', action, re.DOTALL)  # a long one is cut short
    return call[1] if call else action


def _line(text: str) -> str:
    return cut(" ".join(text[:400].split()), 100)
