"""`export cpt` and `export rl`, which call no model."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from autoprompt.data.curation import category
from autoprompt.data.lines import write_lines
from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.errors import InputError
from autoprompt.experiment import ExperimentSource
from autoprompt.export.result import ExportResult, Kept, check_output
from autoprompt.export.training_rows import Row, in_loss, real_answer, rl_row, turn_row, whole_rows
from autoprompt.files import digest
from autoprompt.models.calls import Message
from autoprompt.prompts.examples import is_shown
from autoprompt.prompts.template import ACTION_KIND
from autoprompt.run.source import Deployment, Source, open_run

RL_TOKENS = 128_000
BYTES_A_TOKEN = 3
"""Without a tokenizer. Prose has about four, and hashes and numbers can have under two."""
_AROUND_A_MESSAGE = 8
"""Tokens allowed for what a chat template puts around each message, and before the answer."""
SHOWN = "an example in the prompt"
"""Why a turn is dropped whose answer a model could copy."""


def export_cpt(
    run: Path | str, output: Path | str, *, whole: bool = False, experiment: ExperimentSource | None = None
) -> ExportResult:
    """A row for each turn in the loss; with `whole`, for each trajectory. Masked turns stay in the history."""
    source = open_run(run, experiment)
    domains: dict[str, Kept] = {}

    def rows(deployed: Deployment) -> Iterator[Row]:
        prompt = deployed.prompt
        count, masked = 0, Counter[str]()
        for trajectory in map(_whole, _by_trajectory(deployed)):
            kept = []
            for sample in trajectory.samples():
                if sample.expected is None:
                    masked["no expected output"] += 1
                elif is_shown(sample, prompt.template):
                    masked[SHOWN] += 1
                elif prompt.template.is_task or in_loss(sample):
                    kept.append(sample)
                else:
                    masked[f"masked {category(trajectory.turns[sample.index])}"] += 1
            count += len(kept)
            if whole:
                yield from whole_rows(prompt, kept)
            else:
                yield from (turn_row(prompt, sample, real_answer(prompt, sample)) for sample in kept)
        domains[deployed.domain.name] = Kept.of(count, masked)

    deployments = trainable(source, Path(output))
    if whole and any(deployed.prompt.template.has_after_history for deployed in deployments):
        raise InputError(
            "--whole: this prompt has guidance after the history, which one conversation can hold only for its last "
            "turn. Leave out --whole, for a row for each turn."
        )
    if whole and any(ACTION_KIND in deployed.prompt.template.names for deployed in deployments):
        raise InputError(
            "--whole: this prompt has notes for each turn's kind of action, and one conversation has only one system "
            "prompt. Leave out --whole, for a row for each turn."
        )
    written = _write(output, chain.from_iterable(map(rows, deployments)), "Every turn is masked. Add data.")
    return ExportResult(output=str(output), rows=written, domains=domains, warnings=tuple(source.caveats(*domains)))


def export_rl(
    run: Path | str,
    output: Path | str,
    *,
    max_tokens: int = RL_TOKENS,
    tokenizer: str | None = None,
    experiment: ExperimentSource | None = None,
) -> ExportResult:
    """One turn of each trajectory, drawn from those whose prompt has at most `max_tokens`."""
    source = open_run(run, experiment)
    deployments, tokens = trainable(source, Path(output)), _token_counter(tokenizer)
    domains: dict[str, Kept] = {}
    longest = 0

    def rows(deployed: Deployment) -> Iterator[Row]:
        nonlocal longest
        unshown = [[s for s in own if not is_shown(s, deployed.prompt.template)] for own in _by_trajectory(deployed)]
        trajectories, count = [own for own in unshown if own], 0
        for samples in trajectories:
            for sample in sorted(samples, key=lambda sample: digest("rl", source.experiment.seed, sample.id)):
                if (length := tokens(deployed.prompt.messages(sample))) <= max_tokens:
                    count, longest = count + 1, max(longest, length)
                    yield rl_row(deployed.prompt, sample)
                    break
        domains[deployed.domain.name] = Kept.of(
            count, {"too long": len(trajectories) - count, SHOWN: unshown.count([])}
        )

    cure = f"No prompt fits in {max_tokens:,} tokens. Raise --max-tokens."
    written = _write(output, chain.from_iterable(map(rows, deployments)), cure)
    warnings = list(source.caveats(*domains))
    if not tokenizer and BYTES_A_TOKEN * longest > max_tokens:
        warnings.append(
            f"Lengths were estimated at {BYTES_A_TOKEN} bytes a token, and some are near the cap. Add --tokenizer."
        )
    return ExportResult(output=str(output), rows=written, domains=domains, warnings=tuple(warnings))


def trainable(source: Source, output: Path) -> list[Deployment]:
    """The run's domains with the test split taken away, so that no export can reach it."""
    check_output(source, output)
    deployments = []
    for name in source.results:
        source.require_same_data(name)
        deployed = source.deploy(name)
        domain = replace(deployed.domain, splits=replace(deployed.domain.splits, test=()))
        deployments.append(replace(deployed, domain=domain))
    if not any(one.samples() for deployed in deployments for one in deployed.domain.splits.all):
        raise InputError("All of this run's turns are in the test split, which is never exported. Add trajectories.")
    return deployments


def _by_trajectory(deployed: Deployment) -> list[list[Sample]]:
    """The samples of each trajectory. Benchmark rows of one trajectory count as one, since they share a prefix."""
    found: dict[tuple[str, str], list[Sample]] = {}
    for one in deployed.domain.splits.all:
        found.setdefault((one.unit, one.id if one.turns[0].messages else one.key), []).extend(one.samples())
    return [samples for samples in found.values() if samples]


def _whole(samples: Sequence[Sample]) -> Trajectory:
    """The samples' trajectory. A benchmark row asks for one turn, but the latest holds all the real ones before it."""
    latest = max(samples, key=lambda sample: sample.index).trajectory
    return replace(latest, targets=None) if latest.turns[0].messages else latest


def _write(output: Path | str, rows: Iterator[Row], if_none: str) -> int:
    if (first := next(rows, None)) is None:
        raise InputError(f"Nothing to export. {if_none}")
    return write_lines(Path(output), chain([first], rows))


def _token_counter(tokenizer: str | None) -> Callable[[Sequence[Message]], int]:
    """How long a prompt is for the model that will be trained.

    `tokenizer` is a tokenizer.json, a folder with one, or a model's name on Hugging Face.
    """
    count = _exact(tokenizer) if tokenizer else _estimated

    def tokens(messages: Sequence[Message]) -> int:
        contents = sum(count(message.content.encode(errors="replace")) for message in messages)
        return contents + _AROUND_A_MESSAGE * (len(messages) + 1)

    return tokens


def _estimated(data: bytes) -> int:
    return math.ceil(len(data) / BYTES_A_TOKEN)


def _exact(name: str) -> Callable[[bytes], int]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    path = Path(name).expanduser()
    try:
        file = path / "tokenizer.json" if path.is_dir() else path
        tokenizer = Tokenizer.from_file(str(file) if path.exists() else hf_hub_download(name, "tokenizer.json"))
    except Exception as error:  # both libraries raise bare exceptions
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"--tokenizer {name}: cannot load it ({reason}). Name a tokenizer.json, its folder, or a model on "
            "Hugging Face."
        ) from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return lambda data: len(tokenizer.encode(data.decode(), add_special_tokens=False))
