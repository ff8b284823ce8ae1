"""`autoprompt export`: a run's winner, and training data."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autoprompt.cli.options import COUNT, PATH, experiment_option, json_flag, show, stacked

if TYPE_CHECKING:
    from rich.console import Console

    from autoprompt.export.result import ExportResult


_from_a_run = stacked(
    click.argument("run", type=PATH, metavar="DIR"),
    click.option("-o", "--output", required=True, type=PATH, metavar="FILE", help="The file to write."),
    experiment_option,
    json_flag,
)


@click.group()
def export() -> None:
    """Export a run's winning prompt, or training data. The test split is never exported."""


@export.command()
@_from_a_run
@click.option("--domain", help="Whose prompt, if there are several.")
@click.option("--force", is_flag=True, help="Export the best prompt found, although the run does not recommend it.")
@click.option("--with", "with_edits", multiple=True, metavar="ID", help="Add this edit. Such a mix has no verdict.")
@click.option("--without", "without_edits", multiple=True, metavar="ID", help="Leave this edit out, likewise.")
def prompt(run: Path, output: Path, as_json: bool, **options: Any) -> None:
    """The winner: as Jinja2 if FILE ends in .j2, else as plain text."""
    from autoprompt.export.prompt import export_prompt, provenance_file
    from autoprompt.reporting.formats import plain

    provenance = export_prompt(run, output, **options)
    for note in provenance.notes:
        click.echo(f"Note: {note}", err=True)
    wrote = plain(f"Wrote {output} and {provenance_file(output)}.")
    show(provenance, lambda _, console: console.print(wrote, soft_wrap=True), as_json)


@export.command()
@_from_a_run
@click.option(
    "--whole", is_flag=True, help="A row for each trajectory, masked in a way that TRL and LLaMA-Factory ignore."
)
def cpt(as_json: bool, **options: Any) -> None:
    """Real turns for continued pre-training, masked by category."""
    from autoprompt.export.training import export_cpt

    show(export_cpt(**options), _print, as_json)


@export.command()
@_from_a_run
@click.option("--threshold", type=click.FloatRange(0, 100), default=70, show_default=True, help="The least score kept.")
@click.option("--rollouts", type=COUNT, default=3, show_default=True, help="For each sample.")
@click.option("--limit", type=COUNT, metavar="N", help="Use only N samples of each domain.")
def sft(as_json: bool, **options: Any) -> None:
    """The best judged rollout of each turn, with its reasoning. The same command again resumes."""
    from autoprompt.export.sft import export_sft

    show(export_sft(**options, progress=True), _print, as_json)


@export.command()
@_from_a_run
@click.option("--max-tokens", type=COUNT, default=128_000, show_default=True, help="Caps a prompt.")
@click.option("--tokenizer", metavar="NAME", help="A hub name, folder or tokenizer.json.  [default: an estimate]")
def rl(as_json: bool, **options: Any) -> None:
    """One turn of each trajectory, with what the reward needs."""
    from autoprompt.export.training import export_rl

    show(export_rl(**options), _print, as_json)


def _print(result: "ExportResult", console: "Console") -> None:
    from autoprompt.reporting.formats import percent, plain, table, usage_sentence

    rows = [
        (
            name,
            f"{part.kept:,} of {part.offered:,}",
            percent(part.retention),
            ", ".join(f"{count:,} {reason}" for reason, count in part.dropped.items()),
        )
        for name, part in result.domains.items()
    ]
    console.print(table("", ("domain", "kept", "retention", "dropped"), rows))
    lines = [f"Warning: {warning}" for warning in result.warnings]
    if result.usage:
        lines.append(f"Spent: {usage_sentence(result.usage)}")
    lines.append(f"Wrote {result.rows:,} rows to {result.output}.")
    for line in lines:
        console.print(plain(line), soft_wrap=True)


COMMANDS = (export,)
