"""`autoprompt data`: import, inspect, curate, export and record trajectories."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autoprompt.cli.options import COUNT, PATH, counted, data_size, json_flag, stacked
from autoprompt.cli.record import record
from autoprompt.errors import InputError

if TYPE_CHECKING:
    from autoprompt.data.loading import Loaded
    from autoprompt.data.summary import DomainSummary

_file = click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The JSON Lines to write."
)
_max_turns = click.option(
    "--max-turns",
    type=COUNT,
    help="Predict at most this many turns of a trajectory: the first, the last and some between.",
)
_reads_data = stacked(
    click.argument("paths", nargs=-1, required=True, type=PATH),
    click.option("--domain", help="The domain of all that is read. Left out: a record's own, or a guess."),
    click.option(
        "--kind",
        type=click.Choice(["world", "task"]),
        default="world",
        help="`task` reads tables and chats as an ordinary prompt's data.",
    ),
    click.option("--input-column", help="A table's column of inputs, if not `input` or `action`."),
    click.option("--output-column", help="A table's column of outputs, if not `output` or `observation`."),
    click.option("--importer", metavar="FILE.py:FUNCTION", help="Your own reader of a private format."),
    json_flag,
)


@click.group()
def data() -> None:
    """Import, inspect, curate, export and record trajectories."""


@data.command("import")
@_file
@_reads_data
@click.option("--no-mask", is_flag=True, help="Keep what looks like a credential.")
def import_(output: Path, no_mask: bool, as_json: bool, **source: Any) -> None:
    """Turn agent logs and tables into trajectories.

    PATHS are files, folders, globs or hf:// data sets. The format of each file is detected.
    """
    from autoprompt.data.loading import write_trajectories
    from autoprompt.data.summary import summarize

    _refuse_overwrite([output], [path for path in source["paths"] if path.is_file()])
    loaded = _load(**source, mask=not no_mask, mask_all=True, without=output)
    write_trajectories(output, loaded.trajectories)
    summary = summarize(loaded.trajectories)
    lines = [f"Read {counted(files, 'file')} of {name}." for name, files in loaded.formats.items()]
    lines += [f"  {name}: {data_size(part.trajectories, part.turns)}" for name, part in summary.domains.items()]
    if summary.duplicates:
        lines.append(f"Duplicates, which a run uses once: {summary.duplicates}.")
    lines.append(f"Wrote {data_size(summary.trajectories, summary.turns)} to {output}.")
    result = {"output": str(output), **summary.model_dump(), "formats": loaded.formats, "masked": loaded.masked}
    _print(result, lines, loaded, as_json)


@data.command()
@_reads_data
def stats(as_json: bool, **source: Any) -> None:
    """Count trajectories, turns, duplicates and turn categories by domain."""
    from autoprompt.data.summary import summarize

    loaded = _load(**source)
    summary = summarize(loaded.trajectories)
    lines = [line for name, part in summary.domains.items() for line in _describe(name, part)]
    _print(
        summary.model_dump(), [*lines, f"In all: {data_size(summary.trajectories, summary.turns)}."], loaded, as_json
    )


@data.command()
@_file
@_reads_data
@click.option("--no-filters", is_flag=True, help="Keep short and broken trajectories, empty actions and retries.")
@click.option("--keep-ratios", is_flag=True, help="Predict only each turn category's share, such as 5% of echoes.")
@_max_turns
def curate(
    output: Path, no_filters: bool, keep_ratios: bool, max_turns: int | None, as_json: bool, **source: Any
) -> None:
    """Drop duplicates and broken trajectories, and choose the turns to predict.

    A turn that is dropped stays in the history: `targets` lists the others.
    """
    from autoprompt.data import curation
    from autoprompt.data.loading import write_trajectories
    from autoprompt.data.settings import Curation

    _refuse_overwrite([output], source["paths"])
    loaded = _load(**source)
    rules = Curation(filters=not no_filters, keep_ratios=keep_ratios, max_turns=max_turns)
    curated = curation.curate(loaded.trajectories, rules)
    if not curated.trajectories:
        raise InputError(f"Nothing is left to write. {' '.join(curated.warnings)} Try --no-filters.")
    write_trajectories(output, curated.trajectories)
    kept, samples = len(curated.trajectories), sum(len(trajectory.samples()) for trajectory in curated.trajectories)
    result = {
        "output": str(output),
        "trajectories": kept,
        "samples": samples,
        "dropped_trajectories": curated.dropped_trajectories,
        "dropped_turns": curated.dropped_turns,
    }
    wrote = (
        f"Wrote {kept:,} of {len(loaded.trajectories):,} trajectories to {output}, with {samples:,} turns to predict."
    )
    _print(result, [*curated.warnings, wrote], loaded, as_json)


@data.command()
@click.option("-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="A folder.")
@_reads_data
@click.option("--template", help="A built-in's name or a file, to fill `system_str`. Left out: the domain's built-in.")
@_max_turns
@click.option("--allow-simulated", is_flag=True, help="Accept simulated episodes as ground truth.")
def export(output: Path, template: str | None, max_turns: int | None, as_json: bool, **source: Any) -> None:
    """Write AgentWorldBench rows, as <domain>_test.jsonl."""
    from autoprompt.bench.export_rows import export_rows, row_file

    loaded = _load(**source)
    _refuse_overwrite({row_file(output, trajectory.domain) for trajectory in loaded.trajectories}, source["paths"])
    exported = export_rows(loaded.trajectories, output, template=template, max_turns=max_turns)
    result = {"rows": sum(exported.rows.values()), "files": {str(path): n for path, n in exported.rows.items()}}
    lines = [f"Wrote {counted(count, 'row')} to {path}." for path, count in exported.rows.items()]
    _print(result, lines, loaded, as_json, exported.warnings)


def _load(
    paths: tuple[Path, ...],
    domain: str | None,
    input_column: str | None,
    output_column: str | None,
    kind: Any,
    importer: str | None,
    *,
    mask: bool = True,
    allow_simulated: bool = True,  # a simulated episode keeps its mark, so a run still refuses it
    **options: Any,
) -> "Loaded":
    from dataclasses import replace

    from autoprompt.config import load_mapping
    from autoprompt.data.loading import load_trajectories
    from autoprompt.data.notes import Notes
    from autoprompt.data.records import domain_name
    from autoprompt.data.settings import Columns, DataConfig

    domain = domain and domain_name(domain, "--domain")
    columns = Columns(input=input_column, output=output_column)
    keys = {"kind": kind, "domain": domain, "importer": importer, "columns": columns}
    keys |= {"data": (), "mask_credentials": mask, "allow_simulated": allow_simulated}
    config = load_mapping(keys, DataConfig, "options")
    loaded = load_trajectories([path.expanduser() for path in paths], config, **options)
    if not domain:
        return loaded
    renamed = Notes()
    for one in loaded.trajectories:
        if one.domain != domain:
            what = f"Renamed from {one.domain} to {domain} by --domain, which an experiment's `domain` does not do"
            renamed.add(what, one.id)
    trajectories = tuple(replace(one, domain=domain) for one in loaded.trajectories)
    return replace(loaded, trajectories=trajectories, notes=(*loaded.notes, *renamed))


def _refuse_overwrite(outputs: Iterable[Path], paths: Iterable[Path]) -> None:
    from autoprompt.data.paths import find_files

    inputs = {file.path.resolve() for file in find_files(paths)}
    for output in outputs:
        if output.resolve() in inputs:
            raise InputError(f"{output} is among the files to read, and would be lost. Give -o another place.")


def _print(result: dict[str, Any], lines: list[str], loaded: "Loaded", as_json: bool, more: Iterable[str] = ()) -> None:
    import json

    warnings = [*loaded.warnings, *more]
    for warning in warnings:
        click.echo(warning, err=True)
    click.echo(json.dumps(result | {"warnings": warnings}, indent=2) if as_json else "\n".join(lines))


def _describe(name: str, part: "DomainSummary") -> list[str]:
    lengths = {
        "turns a trajectory": part.turns_per_trajectory,
        "characters an action": part.action_chars,
        "characters an observation": part.observation_chars,
    }
    categories = ", ".join(f"{kind} {count:,}" for kind, count in part.categories.items() if count)
    return [
        f"{name}: {data_size(part.trajectories, part.turns)} ({part.samples:,} to predict), "
        f"{counted(part.groups, 'group')}, {counted(part.duplicates, 'duplicate')}",
        f"  {'':<26}{'median':>9}{'90%':>9}{'max':>11}",
        *(f"  {what:<26}{x.median:>9,.0f}{x.p90:>9,}{x.max:>11,}" for what, x in lengths.items()),
        f"  categories: {categories or 'none'}",
        "",
    ]


data.add_command(record)
COMMANDS = (data,)
