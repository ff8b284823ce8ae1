"""What `infer` and `judge` share: the output folder's lock and ledger, a model, and the rows."""

import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from autoprompt.bench.rows import Fields, RowQueue, row_queue
from autoprompt.data.lines import Line
from autoprompt.files import digest
from autoprompt.models.calls import Model, Role
from autoprompt.models.gateway import Gateway
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.notices import redraw_warnings
from autoprompt.models.settings import PACING_KEYS, Budget, ModelSpec
from autoprompt.models.usage import Spend
from autoprompt.run.folder import locked_ledger
from autoprompt.run.progress import Progress

# The time allowed for a call grows with --max-tokens.
_SHARED = {"temperature": "--temperature", "max_tokens": "--max-tokens", "timeout": "--max-tokens"}
FLAGS = {
    "world": _SHARED | {"base_url": "--model-base-url", "model": "--model-name", "api_key_env": "--model-api-key"},
    "judge": _SHARED | {"base_url": "--judge-base-url", "model": "--judge-model", "api_key_env": "--judge-api-key"},
}
"""By role, what messages call the keys of a model's spec."""
_PREFIX = "bench/discarded/"
_PER_COPY = 2**16


@dataclass(frozen=True)
class Draw:
    """One try at a request. Once it is discarded, the next asks afresh and leaves its stored reply unused."""

    repeat: int
    """For the request."""
    name: str
    ledger: Ledger

    def discard(self) -> None:
        """Later runs begin after this draw."""
        self.ledger.close_record(self.name, True)


class Draws:
    """Numbers the tries at each request, past those that were discarded.

    The ledger keeps every reply, even an unreadable judgement or a context error from a server since enlarged.
    """

    def __init__(self, ledger: Ledger, spec: ModelSpec) -> None:
        self._ledger = ledger
        self._model = spec.model_dump(exclude=set(PACING_KEYS))
        self._discarded = Counter(name.rpartition("/")[0] for name in ledger.records(_PREFIX))

    def of(self, copy: int, *request: str | None) -> Iterator[Draw]:
        """The draws that are left for one copy of the request that these texts identify."""
        name = _PREFIX + digest(self._model, copy, request)
        for number in count(self._discarded[name]):
            yield Draw(copy * _PER_COPY + number, f"{name}/{number}", self._ledger)


class PassUsage(BaseModel):
    """What this command paid for. Replies that were already in the ledger are not in it."""

    model_config = ConfigDict(frozen=True)

    calls: int
    tokens: int
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    earlier_calls: int
    """Calls for this role that the folder's ledger held before."""

    def describe(self) -> str:
        cached = f" ({self.cached_tokens / self.prompt_tokens:.0%} cached)" if self.prompt_tokens else ""
        earlier = f" The ledger already held {self.earlier_calls:,}." if self.earlier_calls else ""
        return (
            f"Made {self.calls:,} calls: {self.prompt_tokens:,} prompt tokens{cached}, "
            f"{self.completion_tokens:,} generated.{earlier}"
        )


@dataclass(frozen=True)
class Pass:
    """One run of `infer` or `judge` over the rows."""

    model: Model
    draws: Draws
    rows: RowQueue
    progress: Progress
    spent: Callable[[], Spend]
    before: Spend

    async def each_row(
        self, work: Callable[[Line, int], Awaitable[Fields]], title: str, *, crowded: Callable[[], bool] = lambda: False
    ) -> None:
        async def counted(line: Line, copy: int) -> Fields:
            fields = await work(line, copy)
            self.progress.advance()
            return fields

        self.progress.total = len(self.rows)
        self.progress.phase(title)
        await self.rows.run(counted, concurrency=self.model.spec.concurrency, crowded=crowded)
        self.progress.phase("writing")

    def usage(self) -> PassUsage:
        now = self.spent()
        names = PassUsage.model_fields.keys() - {"earlier_calls"}
        since = {name: getattr(now, name) - getattr(self.before, name) for name in names}
        return PassUsage(**since, earlier_calls=self.before.calls)


@asynccontextmanager
async def open_pass(
    folder: Path, spec: ModelSpec, role: Role, api_key: str | None, *, progress: bool
) -> AsyncIterator[Pass]:
    with locked_ledger(folder) as ledger, row_queue(folder) as rows:
        async with Gateway(ledger, Budget()) as gateway:

            def spent() -> Spend:
                return gateway.usage().roles.get(role, Spend())

            model = gateway.model(spec, role, api_key=api_key, names=FLAGS[role])
            with Progress(shown=progress) as shown:
                shown.phase("checking the rows")
                yield Pass(model, Draws(ledger, spec), rows, shown, spent, spent())
            for warning in redraw_warnings(ledger, cure="Raise a proxy's timeout, and use a new --output-dir."):
                logging.getLogger(__name__).warning("%s", warning)
