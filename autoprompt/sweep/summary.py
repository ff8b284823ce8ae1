"""A sweep's trials for the terminal."""

import json
from collections.abc import Iterator, Mapping

from rich.console import Console, RenderableType

from autoprompt.reporting import summary
from autoprompt.reporting.formats import cut, plain, points, table
from autoprompt.run.folder import RunFolder
from autoprompt.run.result import Result
from autoprompt.sweep.result import SweepResult, SweepStudy, SweepTrial, Value

_MOST_TRIALS, _LONGEST_VALUE = 15, 40


def print_summary(result: Result, folder: RunFolder, console: Console) -> None:
    """The usual summary, between a sweep's trials and its winners' settings."""
    for part in _parts(result) if isinstance(result, SweepResult) else ():
        console.print(part)
    summary.print_summary(result, folder, console)
    for line in _winners(result) if isinstance(result, SweepResult) else ():
        console.print(plain(line), soft_wrap=True)


def _parts(result: SweepResult) -> Iterator[RenderableType]:
    for name, study in result.studies.items():
        if not study.winner:
            continue
        trials, winner = [study.baseline, *study.trials], study.winner.trial
        trials.sort(key=lambda t: (t.number != winner, t.state == "pruned", -(t.score or 0)))
        shown = [
            t for n, t in enumerate(trials) if n < _MOST_TRIALS or t.number is None or (result.pareto and t.on_front)
        ]
        title = f"Trials of {name}, on validation (exploratory: the same data chose the winner)"
        headings = ("trial", "score", "tokens", "samples", "", "parameters")
        yield table(title, headings, [_row(trial, study, result.pareto) for trial in shown])
        if more := len(trials) - len(shown):
            yield plain(f"{more} more trials are in result.json.", "dim")
        if len(study.importance) > 1:
            yield plain(f"What mattered: {', '.join(f'{key} {share:.0%}' for key, share in study.importance.items())}.")
        if study.winner.trial is None:
            yield plain("No trial beat the baseline on validation.\n")
        else:
            yield plain(f"Trial {study.winner.trial} leads.\n")


def _winners(result: SweepResult) -> Iterator[str]:
    """A winner's prompt is only a part of it, so its settings stand near the advice."""
    for name, study in result.studies.items():
        if not study.winner or study.winner.trial is None:
            continue
        # A function is stored as a fingerprint, which an experiment cannot name.
        world = {key: value for key, value in study.winner.world.items() if key != "function"}
        yield (
            f"The best of {name} on validation is trial {study.winner.trial}: {_settings(study.winner.params)}. "
            f"Its prompt goes with models.world: {json.dumps(world, ensure_ascii=False)}"
        )


def _row(trial: SweepTrial, study: SweepStudy, pareto: bool) -> tuple[str, ...]:
    notes = [
        "winner" if study.winner and trial.number == study.winner.trial else "",
        "front" if pareto and trial.on_front else "",
        "" if trial.state == "complete" else trial.state,
        f"{trial.model_failed} failed" if trial.model_failed else "",
        f"{trial.unscored} unscored" if trial.unscored else "",
    ]
    return (
        "baseline" if trial.number is None else str(trial.number),
        points(trial.score),
        "–" if trial.tokens is None else f"{trial.tokens:,.0f}",
        str(trial.samples),
        ", ".join(filter(None, notes)),
        _settings(trial.params),
    )


def _settings(params: Mapping[str, Value]) -> str:
    return " ".join(f"{name}={_short(value)}" for name, value in params.items())


def _short(value: Value) -> str:
    text = " ".join(value.split()) if isinstance(value, str) and value.strip() else json.dumps(value)
    return cut(text, _LONGEST_VALUE)
