"""A result in a few lines of HTML, as notebooks display it."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from autoprompt.reporting.evidence import outlook
from autoprompt.reporting.formats import cut, percent, plain, points, span, usage_sentence
from autoprompt.reporting.headline import Headline, card_finding, cautions, headline, side_names
from autoprompt.run.folder import RunFolder
from autoprompt.run.result import Comparison, Result
from autoprompt.run.stored import load_audit


def result_html(result: Result, folder: Path | None) -> str:
    seed, best = side_names(result)
    return _template().render(
        head=headline(result, load_audit(RunFolder(folder)) if folder else None),
        name=result.name,
        domains=getattr(result, "domains", {}),
        cards=getattr(result, "cards", ()),
        studies=getattr(result, "studies", {}),
        seed=seed,
        best=best,
        cautions=cautions(result),
        spent=usage_sentence(result.usage),
    )


def comparison_html(result: Comparison, domains: Any, warnings: tuple[str, ...]) -> str:
    head = Headline((result.verdict or "No verdict").capitalize(), "plain", result.reason, note=outlook(result, "B"))
    return _template().render(
        head=head, name="B against A", domains=domains, seed="A", best="B", cautions=warnings, spent=""
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "html" / "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: plain(value).plain if type(value) is str else value,
    )
    environment.filters |= {"points": points, "span": span, "cut": cut, "percent": percent}
    environment.globals |= {"card_finding": card_finding, "cards": (), "studies": {}}
    return environment.get_template("notebook.html.j2")
