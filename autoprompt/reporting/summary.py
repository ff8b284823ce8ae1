"""A run's closing summary for the terminal."""

import difflib
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from rich.console import Console, RenderableType
from rich.text import Text

from autoprompt.calibration.labelling.result import AuditResult
from autoprompt.files import read_text
from autoprompt.reporting.evidence import (
    against_no_model,
    awaits_test,
    extent,
    how_to_open_test,
    outlook,
    unproven,
    validation_sentence,
)
from autoprompt.reporting.formats import (
    cut,
    kinds_table,
    list_forms,
    plain,
    points,
    span,
    table,
    usage_sentence,
    verdict_sentence,
)
from autoprompt.reporting.headline import headline, proven_only_together, reopened_test, side_nouns
from autoprompt.reporting.searches import edits_of_best
from autoprompt.run.folder import RunFolder
from autoprompt.run.result import (
    Classification,
    DomainResult,
    Fidelity,
    Figures,
    OptimizeResult,
    Result,
    TunedDomain,
)
from autoprompt.run.stored import load_audit

_MOST_EDITS, _MOST_DIFF_LINES, _MOST_LABELS, _MOST_KINDS = 25, 40, 25, 12
_LONGEST_DIFF_LINE = 200
_COLOURS = {"improved": "bold green", "worse": "bold red", "+": "green", "-": "red", "@": "dim"}


def print_summary(result: Result, folder: RunFolder, console: Console) -> None:
    domains: Mapping[str, DomainResult] = getattr(result, "domains", {})
    audit = load_audit(folder)
    # summary.txt moves with its folder, so only the terminal says where that is.
    place = folder.path if console.file is sys.stdout else Path("RUN")
    for name, domain in domains.items():
        console.rule(plain(name, "bold"), align="left")
        if isinstance(domain, TunedDomain):
            for part in _search(domain, folder, place):
                console.print(part, "")
        for part in _scores(domain):
            console.print(part)
        if isinstance(domain, TunedDomain):
            for line in _verdict(domain, result):
                console.print(line)
            if audit and (finding := audit.caveat(name)):
                console.print(plain(finding, "bold"))
            if audit and audit.overturns(name):
                console.print("Keep the seed.")
            elif domain.broken or not awaits_test(result):
                console.print(plain(_advice(domain, result, place)), soft_wrap=True)
        console.print()
    for line in _closing(result, place, audit):
        console.print(line, soft_wrap=True)


def _prompt_diff(domain: TunedDomain, folder: RunFolder) -> list[str]:
    if not domain.seed_file or not domain.prompt_file:
        return []
    seed, best = (read_text(folder.file(file)).split("\n") for file in (domain.seed_file, domain.prompt_file))
    return list(difflib.unified_diff(seed, best, "seed", "best", n=1, lineterm=""))


def _search(domain: TunedDomain, folder: RunFolder, place: Path) -> Iterator[RenderableType]:
    if len(domain.kinds) > 1:
        kinds = [
            (cut(kind.name, 40), str(kind.turns), cut(list_forms(kind), 200)) for kind in domain.kinds[:_MOST_KINDS]
        ]
        shown = f", the commonest {_MOST_KINDS} of {len(domain.kinds)}" if len(domain.kinds) > _MOST_KINDS else ""
        yield table(f"Kinds of action in train{shown}", ("kind", "turns", "forms of its results"), kinds)
    if diff := _prompt_diff(domain, folder):
        shown_lines = [cut(line, _LONGEST_DIFF_LINE) for line in diff[:_MOST_DIFF_LINES]]
        if shown_lines != diff:
            shown_lines.append(f"… the whole prompt is in {place / (domain.prompt_file or '')}")
        yield Text("\n").join(plain(line, _COLOURS.get(line[0], "")) for line in shown_lines)
    if domain.styles:
        rows = [
            (s.style, points(s.score), f"{s.length:,}", points(s.likeness and 100 * s.likeness)) for s in domain.styles
        ]
        yield table("Styles, on validation", ("style", "score", "characters", "likeness %"), rows)
    if edits := edits_of_best(domain):
        effects = table(
            "Each edit's effect (exploratory: the same data chose the edits)",
            ("id", "effect", "95% interval", "state", "from", "edit"),
            [
                (e.id, points(e.effect, "+"), span(e.interval, "+"), e.fate, e.source, _one_line(e.kind, e.title))
                for e in edits[:_MOST_EDITS]
            ],
        )
        effects.columns[0].no_wrap = True
        yield effects
        if any(edit.state == "open" for edit in edits):
            yield plain("An open edit is not in the best prompt, and the evidence has not ruled it out.", "dim")
        if len(edits) > _MOST_EDITS:
            yield plain(f"{len(edits) - _MOST_EDITS} more edits are in result.json.")
    refused = list(dict.fromkeys(domain.refused))
    for refusal in refused[:5]:
        yield plain(f"Refused, because {refusal.reason}: {_one_line('add', refusal.text)}".rstrip(": "), "dim")
    if len(refused) > 5:
        yield plain(f"{len(refused) - 5} more refusals are in result.json.", "dim")


def _scores(domain: DomainResult) -> Iterator[RenderableType]:
    sides = {"seed": domain.seed, "best": domain} if isinstance(domain, TunedDomain) else {"prompt": domain}
    if domain.samples:
        rows = [_row(name, side) for name, side in sides.items() if side]
        if domain.free_running:
            rows.append(_row("free-running", domain.free_running))
        if domain.no_model:
            rows.append(("no model", "", "", "", points(domain.no_model.rules), domain.no_model.guess))
        noun = "test samples" if isinstance(domain, TunedDomain) else "samples"
        title = f"{domain.samples} {noun} from {domain.trajectories} trajectories"
        yield table(title, ("", "score", "95% interval", "rubric", domain.metric or "rules", ""), rows)
    if domain.dimensions:
        yield plain(" " + ", ".join(f"{name} {score:.1f}" for name, score in domain.dimensions.items()), "dim")
    if domain.criteria:
        yield plain(" Passing: " + ", ".join(f"{name} {share:.0f}%" for name, share in domain.criteria.items()), "dim")
    if len(domain.by_kind) > 1:
        yield ""
        yield kinds_table("By kind of action (exploratory)", domain.by_kind)
    if domain.classification:
        yield from _labels(domain.classification)
    if (free := domain.free_running) and free.overall:
        yield ""
        yield table(
            "Fidelity by turn, when fed its own predictions",
            ("turn", "samples", "usual", "free-running", "change", "95% interval"),
            [*(_fidelity_row(part) for part in free.turns), ("all", *_fidelity_row(free.overall)[1:])],
        )


def _verdict(domain: TunedDomain, result: Result) -> Iterator[Text]:
    yield plain(f"\n{verdict_sentence(domain)}", _COLOURS.get(domain.verdict or "", "bold"))
    if domain.verdict:
        yield plain(f"The best prompt won {domain.wins} samples, lost {domain.losses} and tied {domain.ties}.")
    notes = (
        validation_sentence(domain),
        extent(domain),
        outlook(domain, side_nouns(result)[1]),
        against_no_model(domain),
    )
    yield from (plain(note) for note in notes if note)
    if domain.protected:
        held = sum(case.state == "held" for case in domain.protected)
        yield plain(
            f"It passes {held} of the {len(domain.protected)} protected cases, and breaks {len(domain.broken)}."
        )


def _advice(domain: TunedDomain, result: Result, place: Path) -> str:
    if domain.recommended == "seed":
        together = proven_only_together(result) and domain.verdict != "worse"
        return "Not proven alone: see all domains, below." if together else "Keep the seed."
    doubt = "" if domain.verdict == "improved" else f" It {unproven([domain])}."
    as_text = " `autoprompt export prompt` writes it as plain text." if domain.prompt_format == "text" else ""
    return f"Use {place / (domain.prompt_file or '')}.{doubt}{as_text}"


def _labels(labels: Classification) -> Iterator[RenderableType]:
    rows = []
    for name, own in list(labels.classes.items())[:_MOST_LABELS]:
        wrong = Counter({other: count for other, count in labels.confusion[name].items() if other != name and count})
        taken = ", ".join(f"{cut(other, 40)} ({count})" for other, count in wrong.most_common(2))
        rows.append((cut(name, 40), str(own.samples), points(own.precision), points(own.recall), points(own.f1), taken))
    yield ""
    yield table("By label", ("expected", "samples", "precision", "recall", "F1", "most often taken for"), rows)
    if (more := len(labels.classes) - _MOST_LABELS) > 0:
        yield plain(f"{more} more labels are in result.json.", "dim")
    yield plain(
        f"Accuracy {labels.accuracy:.1f}, macro F1 {labels.macro_f1:.1f}. "
        f"The majority baseline, always {labels.majority_label}, is {labels.majority_baseline:.1f}."
    )


def _row(name: str, side: Figures) -> tuple[str, ...]:
    counts = {"model failed": side.model_failed, "unscored": side.unscored, "shortened": side.shortened}
    notes = [f"{count} {what}" for what, count in counts.items() if count]
    if side.obeyed is not None:
        notes.append(f"obeyed {side.obeyed:.0f}%")
    return name, points(side.score), span(side.interval), points(side.rubric), points(side.rules), ", ".join(notes)


def _fidelity_row(part: Fidelity) -> tuple[str, ...]:
    turns = "–".join(map(str, dict.fromkeys((part.first_turn, part.last_turn))))
    scores = points(part.usual), points(part.score), points(part.change, "+")
    return turns, str(part.samples), *scores, span(part.change_interval, "+")


def _closing(result: Result, place: Path, audit: AuditResult | None) -> Iterator[Text]:
    if isinstance(result, OptimizeResult) and result.pooled:
        yield plain(f"All domains: {verdict_sentence(result.pooled)}", "bold")
        if note := outlook(result.pooled, f"on average {side_nouns(result)[1]}"):
            yield plain(note)
        head = headline(result, audit)
        if head.audit:
            yield plain(head.audit, "bold")
        if proven_only_together(result) and head.advice:
            yield plain(head.advice, "bold")
    if len(getattr(result, "domains", ())) > 1 and result.score is not None:
        yield plain(f"Mean of domains: {result.score:.1f}")
    if reopened := reopened_test(result):
        yield plain(reopened)
    yield from (plain(f"Warning: {warning}", "yellow") for warning in result.warnings)
    if result.status != "complete":
        yield plain(f"This run is not complete ({result.status.replace('_', ' ')}).", "bold")
    if awaits_test(result):
        yield plain(how_to_open_test(result, place), "bold")
    yield plain(f"Spent: {usage_sentence(result.usage)}")


def _one_line(kind: str, text: str) -> str:
    words = [word for word in text.split() if word != "```"]
    line = " ".join(words if kind in ("add", "retrieve") else [f"{kind}:", *words])
    return cut(line, 120)
