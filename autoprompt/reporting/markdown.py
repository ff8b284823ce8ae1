"""A run's summary for a pull request."""

import difflib
import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from autoprompt.calibration.result import CalibrationResult, RubricTuneResult, TunedRubric
from autoprompt.reporting.formats import cut, percent, plain, points, span, usage_sentence
from autoprompt.reporting.headline import card_finding, cautions, headline, side_names
from autoprompt.reporting.run_view import RunView
from autoprompt.reporting.searches import edits_of_best
from autoprompt.run.result import DomainResult, OptimizeResult, Result, TunedDomain
from autoprompt.sweep.result import SweepResult

_MOST_EDITS, _MOST_DIFF, _MOST_WARNINGS, _MOST_NOTES = 10, 4_000, 10, 10
_MOST_DETAILS = 45_000  # a comment on GitHub holds 65,536 characters
_CODE_SPAN = r"`[^`]+`[.,:;]?"  # such as a command, which is code already


def markdown_summary(view: RunView) -> str:
    result, head = view.result, headline(view.result, view.audit)
    advice = f" **{head.advice}**" if head.advice else ""
    models = "; ".join(f"{role} {', '.join(map(_code, names))}" for role, names in view.models.items())
    blocks = [
        f"## {head.title}: {_code(result.name)}",
        _text(f"{head.sentence} {head.audit}") + advice,
        _text(head.note),
        _scores(result, head.overturned),
        "\n".join(f"- {_code(name)}: {_text(note)}" for name, note in list(head.domain_notes.items())[:_MOST_NOTES]),
        "\n".join(f"- Warning: {_text(caution)}" for caution in cautions(result)[:_MOST_WARNINGS]),
        *_within_limit(_details(view)),
        f"`autoprompt {result.command}` with {models}. {usage_sentence(result.usage)}",
    ]
    return "\n\n".join(block for block in blocks if block) + "\n"


def _scores(result: Result, overturned: Sequence[str]) -> str:
    if isinstance(result, CalibrationResult):
        cards = [
            (_code(c.judge), _code(c.domain), card_finding(c)[0], percent(c.caught.value), _text(c.summary))
            for c in result.cards
        ]
        return _table(("Judge", "Domain", "Finding", "Corruptions caught", "Summary"), cards)
    if isinstance(result, OptimizeResult | RubricTuneResult):
        tuned: Mapping[str, TunedDomain | TunedRubric] = result.domains
        tests = [
            (
                _code(name),
                *(points(d.baseline), points(d.score), points(d.gain, "+")),
                f"{span(d.gain_interval, '+')} ({100 * d.confidence:.4g}%)",
                f"{d.wins} / {d.losses} / {d.ties}",
                "overturned" if name in overturned else d.verdict or "none",
            )
            for name, d in tuned.items()
            if d.samples
        ]
        sides = (name.capitalize() for name in side_names(result))
        return _table(("Domain", *sides, "Gain", "Interval", "Won / lost / tied", "Verdict"), tests)
    domains: Mapping[str, DomainResult] = getattr(result, "domains", {})
    rows = [
        (_code(name), points(d.score), span(d.interval), f"{d.samples:,}", f"{d.model_failed:,}", f"{d.unscored:,}")
        for name, d in domains.items()
    ]
    return _table(("Domain", "Score", "95% interval", "Samples", "Model failed", "Unscored"), rows)


def _details(view: RunView) -> Iterator[str]:
    if isinstance(view.result, SweepResult):
        yield from _winners(view.result)
    for name, domain in getattr(view.result, "domains", {}).items():
        if isinstance(domain, DomainResult):
            yield from _other_figures(name, domain)
        if changes := _changes(view, domain):
            label = f"<code>{html.escape(_one_line(name, 200))}</code>"
            yield f"<details><summary>Changes in {label}</summary>\n\n{changes}\n\n</details>"


def _winners(result: SweepResult) -> Iterator[str]:
    for name, study in result.studies.items():
        if study.winner and study.winner.trial is not None:
            params = ", ".join(_code(f"{key}: {value}") for key, value in study.winner.params.items())
            yield f"The winner in {_code(name)} is trial {study.winner.trial}: {params}."


def _other_figures(name: str, domain: DomainResult) -> Iterator[str]:
    if domain.free_running and (free := domain.free_running.overall):
        change = f"{points(free.change, '+')} points (95% interval {span(free.change_interval, '+')})"
        yield f"On its own history, the score in {_code(name)} changes by {change}."
    if labels := domain.classification:
        yield (
            f"Accuracy in {_code(name)} is {labels.accuracy:.1f} and macro F1 {labels.macro_f1:.1f}, "
            f"against a majority baseline of {labels.majority_baseline:.1f}."
        )


def _changes(view: RunView, domain: DomainResult | TunedRubric) -> str:
    """The kept edits, and a prompt's diff."""
    tried = edits_of_best(domain) if isinstance(domain, TunedDomain) else getattr(domain, "edits", ())
    kept = [edit for edit in tried if edit.state == "kept"]
    rows = [
        (points(e.effect, "+"), span(e.interval, "+"), e.kind, _code(e.title), _code(e.id)) for e in kept[:_MOST_EDITS]
    ]
    edits = _table(("Effect (exploratory)", "95% interval", "Kind", "Kept edit", "Id"), rows)
    more = f"The report has {len(kept) - _MOST_EDITS} more." if len(kept) > _MOST_EDITS else ""
    diff = _diff(view, domain) if isinstance(domain, TunedDomain) else ""
    return "\n\n".join(filter(None, (edits, more, diff)))


def _within_limit(blocks: Iterable[str]) -> Iterator[str]:
    room = _MOST_DETAILS
    for block in blocks:
        room -= len(block)
        if room < 0:
            yield "The other domains' changes are in the report."
            return
        yield block


def _diff(view: RunView, domain: TunedDomain) -> str:
    seed, best = view.text(domain.seed_file), view.text(domain.prompt_file)
    if seed is None or best is None or seed == best:
        return ""
    lines = difflib.unified_diff(seed.splitlines(), best.splitlines(), *side_names(view.result), n=1, lineterm="")
    text = plain("\n".join(lines)).plain
    more = f"\n\nThe rest is in {_code(domain.prompt_file or '')} of the run." if len(text) > _MOST_DIFF else ""
    fence = _fence(text, 3)
    return f"{fence}diff\n{text[:_MOST_DIFF]}\n{fence}{more}"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows] if rows else []
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _code(text: str) -> str:
    """Users' text in a code span, where markup, links and mentions do nothing."""
    line = _one_line(text, 200)
    fence, pad = _fence(line, 1), " " * ("`" in line or not line)
    return f"{fence}{pad}{line}{pad}{fence}"


def _text(text: str) -> str:
    """A sentence that may quote users' text. Any word that could be markup, a link or a mention becomes code."""
    words = re.findall(rf"{_CODE_SPAN}(?!\S)|\S+", _one_line(text, 1000))
    return " ".join(_code(word) if _is_markup(word) else word for word in words)


def _is_markup(word: str) -> bool:
    return not re.fullmatch(_CODE_SPAN, word) and bool(re.search(r"[`*_\[\]<>@#&~\\$]|://|www\.", word))


def _one_line(text: str, most: int) -> str:
    return cut(" ".join(plain(text).plain.split()), most)


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
