"""A run's report: one HTML file that needs no network."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any, Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from autoprompt.files import read_text, replacing
from autoprompt.reporting.evidence import against_no_model
from autoprompt.reporting.formats import list_forms, percent, points, span
from autoprompt.reporting.headline import TONES, card_finding, cautions, headline, proven_only_together, side_names
from autoprompt.reporting.html import card_terms, plots
from autoprompt.reporting.html.charts import Ruler
from autoprompt.reporting.html.failures import count_failures
from autoprompt.reporting.html.samples import MOST_TEXT, collect_samples
from autoprompt.reporting.predictions import Predicted
from autoprompt.reporting.run_view import RunView
from autoprompt.run.inputs import Domain

_ASSETS = Path(__file__).parent / "assets"


def write_page(view: RunView, path: Path, domains: Sequence[Domain], predictions: Sequence[Predicted]) -> None:
    """Without the run's `domains`, it shows no histories."""
    result, samples = view.result, collect_samples(view, domains, predictions)
    seed, best = side_names(result)
    write_offline(
        path,
        "page.html.j2",
        ("report.css",),
        ("marks.js", "report.js", "samples.js"),
        view=view,
        result=result,
        domains=getattr(result, "domains", {}),
        head=headline(result, view.audit),
        only_together=proven_only_together(result),
        cautions=cautions(result),
        seed=seed,
        best=best,
        samples=samples,
        sample_data=map(script_json, samples.all),
        failures=count_failures(predictions),
    )


def write_offline(path: Path, template: str, styles: Sequence[str], scripts: Sequence[str], **values: Any) -> None:
    """A page whose policy allows no request, and no script or style but these assets."""
    style, script = ("\n".join(read_text(_ASSETS / name) for name in names) for names in (styles, scripts))
    policy = (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    page = _environment().get_template(template)
    parts = page.generate(style=Markup(style), script=Markup(script), policy=policy, **values)
    with replacing(path) as file:
        file.writelines(parts)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "points": _points,
        "span": _span,
        "count": lambda value: "–" if value is None else f"{value:,.0f}",
        "percent": percent,
        "dollars": lambda usd: "–" if usd is None else f"${usd:,.{4 if 0 < usd < 0.1 else 2}f}",
        "against_no_model": against_no_model,
        "list_forms": list_forms,
        "words": lambda name: name.replace("_", " "),
        "with_code": _with_code,
        "json": lambda value: json.dumps(value, ensure_ascii=False),
    }
    environment.globals |= {
        "plots": plots,
        "terms": card_terms,
        "ruler": _ruler,
        "diff_lines": diff_lines,
        "card_finding": card_finding,
        "tones": TONES,
        "most_text": MOST_TEXT,
    }
    return environment


def _points(value: float | None, sign: str = "") -> str:
    return points(value, sign).replace("-", "−")


def _span(interval: tuple[float, float] | None, sign: str = "") -> str:
    return span(interval, sign).replace("-", "−")


def _with_code(text: str) -> Markup:
    """For our own sentences, which name keys and commands in backticks."""
    parts = text.split("`")
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else part for n, part in enumerate(parts))


def _ruler(*groups: Iterable[float | tuple[float, float] | None]) -> Ruler:
    """For values and intervals alike."""
    return Ruler(end for group in groups for item in group for end in (item if isinstance(item, tuple) else [item]))


def script_json(value: Any) -> Markup:
    """JSON for a script element. It has no `<`, so no text in it can end the element."""
    return Markup(json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


@dataclass(frozen=True)
class DiffLine:
    """One line of a prompt's diff."""

    kind: Literal["same", "added", "removed", "gap"]
    text: str


def diff_lines(seed: str, best: str) -> Iterator[DiffLine]:
    """Changed lines with two lines of context, and a note for each stretch that is left out."""
    old, new = seed.removesuffix("\n").split("\n"), best.removesuffix("\n").split("\n")
    shown = 0
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(2):
        yield from _gap(group[0][1] - shown)
        for tag, start, shown, new_start, new_end in group:
            yield from (DiffLine("same" if tag == "equal" else "removed", line) for line in old[start:shown])
            if tag != "equal":
                yield from (DiffLine("added", line) for line in new[new_start:new_end])
    if old != new:
        yield from _gap(len(old) - shown)


def _gap(lines: int) -> Iterator[DiffLine]:
    if lines:
        yield DiffLine("gap", f"{lines} unchanged line{'s' * (lines > 1)}")
