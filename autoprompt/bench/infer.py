"""`infer`: the world model's prediction for each AgentWorldBench row."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from autoprompt.bench.judged import JUDGED_FIELDS
from autoprompt.bench.passes import Pass, PassUsage, open_pass
from autoprompt.bench.rows import Fields, sample_of
from autoprompt.data.hub import download, is_on_hub
from autoprompt.data.layout import exchange
from autoprompt.data.lines import Line, read_lines, write_lines
from autoprompt.data.trajectory import Sample
from autoprompt.errors import CallError, InputError
from autoprompt.models.calls import Message, Reply, Request
from autoprompt.models.settings import ModelSpec

_PATTERN = "*_test.jsonl"
_STALE = JUDGED_FIELDS | {"gen_partial", "gen_error"}
_BLOCK_TOKENS = 256
"""Caches work in blocks, so a small shortfall is no loss."""
_CROWDED, _NO_SHARING = 0.05, 0.5
"""Shares of the tokens that should have been cached and were not."""

log = logging.getLogger(__name__)


class CacheWatch:
    """Noticing that a server's cache is too small for the trajectories in flight.

    A turn should find an earlier turn's prompt cached. What it does not find was evicted in between.

    Sending a trajectory's turns together cures that on vLLM, which shares a prefix as soon as it is computed. A server
    that shares it only after the reply loses still more, and then the cure is dropped for good.
    """

    def __init__(self, least_turns: int) -> None:
        self.is_crowded = False
        self._least_turns = least_turns
        self._lost_before: float | None = None
        self._has_cache = False
        self._last_prompt: dict[str, int] = {}
        self._begun_before: frozenset[str] = frozenset()
        self._turns = self._expected = self._lost = 0

    def see(self, unit: str, reply: Reply) -> None:
        expected = self._last_prompt.get(unit, 0)
        self._last_prompt[unit] = reply.prompt_tokens
        self._has_cache |= reply.cached_tokens > 0
        if not 0 < expected < reply.prompt_tokens or unit in self._begun_before:
            return
        self._turns += 1
        self._expected += expected
        self._lost += max(expected - reply.cached_tokens - _BLOCK_TOKENS, 0)
        if self._has_cache and self._turns >= self._least_turns:
            self._decide(self._lost / self._expected)

    def _decide(self, lost: float) -> None:
        if self._lost_before is None and lost > _CROWDED:
            self.is_crowded, self._lost_before, self._begun_before = True, lost, frozenset(self._last_prompt)
            self._turns = self._expected = self._lost = 0
        elif self._lost_before is not None and lost > max(self._lost_before, _NO_SHARING):
            self.is_crowded = False


class Inference(BaseModel):
    model_config = ConfigDict(frozen=True)

    predictions: Path
    samples: int
    gen_status: dict[str, int]
    """Rows by their `gen_status`."""
    usage: PassUsage

    @property
    def coverage(self) -> float:
        return 1 - self.gen_status.get("call_failed", 0) / self.samples


async def infer(
    data_dir: Path, spec: ModelSpec, output_dir: Path, *, api_key: str | None = None, progress: bool = False
) -> Inference:
    """Write `predictions.jsonl`. The same call again asks only for the replies that are missing."""
    files = _data_files(data_dir)
    statuses: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    cache = CacheWatch(least_turns=spec.concurrency)
    async with open_pass(output_dir, spec, "world", api_key, progress=progress) as run:
        for line in (line for file in files for line in read_lines(file)):
            sample = sample_of(line, need_truth=False)
            run.rows.add(line, sample, world_messages(sample), without=_STALE)
        if not run.rows:
            raise InputError(f"{data_dir}: its {_PATTERN} files hold no rows. Download the data set again.")

        async def work(line: Line, copy: int) -> Fields:
            fields = await _predict(run, cache, sample_of(line, need_truth=False), copy)
            statuses[fields["gen_status"]] += 1
            if "gen_error" in fields:
                errors[fields["gen_error"]] += 1
            return fields

        await run.each_row(work, "predicting", crowded=lambda: cache.is_crowded)
        path = output_dir / "predictions.jsonl"
        samples = write_lines(path, (line.value for line in run.rows.finished()))
        for warning in _warnings(statuses, errors, spec):
            log.warning("%s", warning)
        return Inference(
            predictions=path, samples=samples, gen_status=dict(sorted(statuses.items())), usage=run.usage()
        )


def world_messages(sample: Sample) -> tuple[Message, ...]:
    """The row's own texts, untouched."""
    trajectory = sample.trajectory
    messages = [Message("system", trajectory.system_prompt)] if trajectory.system_prompt else []
    for index in range(sample.index + 1):
        action, observation = exchange(trajectory, index)
        messages += [Message("user", action), Message("assistant", observation)]
    return tuple(messages[:-1])


async def _predict(run: Pass, cache: CacheWatch, sample: Sample, copy: int) -> Fields:
    draw = next(run.draws.of(copy, sample.id))
    try:
        reply = await run.model.complete(
            Request(world_messages(sample), repeat=draw.repeat, affinity=sample.trajectory.unit)
        )
    except CallError as error:
        return {"gen": "", "gen_status": "call_failed", "gen_error": str(error)}
    cache.see(sample.trajectory.unit, reply)
    if reply.finish == "length":  # kept out of `gen`, so that the reference script does not judge it as whole either
        return {"gen": "", "gen_status": "cut_off", "gen_partial": reply.text}
    if reply.finish == "too_long":
        draw.discard()  # Asking again is free, and the server may have been given a longer context by then.
        return {"gen": "", "gen_status": "too_long"}
    return {"gen": reply.text, "gen_status": "ok" if reply.text else "empty"}


def _data_files(folder: Path) -> list[Path]:
    if is_on_hub(folder):
        folder = download(folder, ("_test.jsonl",))
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give --data-dir the folder that holds the {_PATTERN} files.")
    # macOS leaves a `._name` beside each file on other systems' disks.
    files = sorted(path for path in folder.glob(_PATTERN) if not path.name.startswith("._"))
    if not files:
        deeper = next(iter(sorted(folder.glob(f"*/{_PATTERN}"))), None)
        cure = (
            f"Did you mean {deeper.parent}?"
            if deeper
            else "Name each <domain>_test.jsonl, as Qwen/AgentWorldBench does."
        )
        raise InputError(f"{folder}: no {_PATTERN} files in this folder. {cure}")
    return files


def _warnings(statuses: Counter[str], errors: Counter[str], spec: ModelSpec) -> Iterator[str]:
    advice = {
        "cut_off": (
            f"replies were cut off at max_tokens ({spec.max_tokens}, or what the model's context had left), "
            "and count as 0. Thinking uses them too: raise --max-tokens."
        ),
        "too_long": (
            "prompts are longer than the model's context, and count as 0. "
            "Raise the server's --max-model-len, and run the same command again."
        ),
        "empty": "replies were empty, and count as 0.",
    }
    if errors:
        error = errors.most_common(1)[0][0]
        advice["call_failed"] = f"calls failed, and the same command tries them again. Most often: {error}"
    for status, text in advice.items():
        if statuses[status]:
            yield f"{statuses[status]} of {statuses.total()} {text}"
