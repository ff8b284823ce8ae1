"""The keys that say which data an experiment uses, and how it is read and split."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PositiveInt,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from autoprompt.config import Section, beside_file, listed
from autoprompt.data.hub import hub_name, is_on_hub
from autoprompt.data.memory import InMemory, is_frame
from autoprompt.data.user_message import column_names
from autoprompt.functions.code import function_in_file

Kind = Literal["world", "task"]
_GIVE = "Give a path, a DataFrame, or a list of dicts or trajectories"


def _gathered(value: Any) -> Any:
    """A list of rows is one source, and a list of paths or tables is several."""
    if type(value).__name__ == "Series":
        raise ValueError("this is one column. Give a DataFrame, such as `series.to_frame('input')`")
    if is_frame(value) or isinstance(value, str | bytes | Mapping | Section) or not isinstance(value, Iterable):
        return value
    items = list(value)
    several = all(isinstance(item, str | os.PathLike | InMemory) or is_frame(item) for item in items)
    return items if several else InMemory(items)


def _source(value: Any, info: ValidationInfo) -> Path | InMemory:
    if isinstance(value, InMemory):
        return value
    if is_frame(value):
        return InMemory(value)
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"this is no data, but {type(value).__name__}. {_GIVE}")
    path = Path(value)
    if "\n" in str(path) or any(len(part.encode(errors="replace")) > 255 for part in path.parts):
        raise ValueError(f"a text here names a file. {_GIVE}, such as [{{'input': …, 'output': …}}]")
    return path if is_on_hub(path) else beside_file(path, info)


def _written(source: Path | InMemory) -> str:
    return hub_name(source) if isinstance(source, Path) and is_on_hub(source) else str(source)


Source = Annotated[
    Path | InMemory,
    PlainValidator(_source),
    PlainSerializer(_written, when_used="json"),
    WithJsonSchema({"type": "string", "format": "path"}),
]
Sources = Annotated[tuple[Source, ...], BeforeValidator(listed), BeforeValidator(_gathered)]


class SplitFiles(Section):
    train: Sources
    """What the agent reads and demonstrations come from."""
    validation: Sources
    """What edits are measured on."""
    test: Sources
    """Sealed until the verdict."""


class SplitShares(Section):
    train: float = Field(0.25, ge=0, le=1)
    """The share that the agent reads and demonstrations come from."""
    validation: float = Field(0.4, ge=0, le=1)
    """The share that edits are measured on."""
    test: float = Field(0.35, ge=0, le=1)
    """The share that is sealed until the verdict."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        total = self.train + self.validation + self.test
        if abs(total - 1) > 0.011:
            raise ValueError(f"train, validation and test add up to {total:g}. Make them add up to 1")
        return self


class Columns(Section):
    input: str | tuple[str, ...] | None = None
    """The column that the model is given. Left out: `input` or `action`. Several need `user_message`."""
    output: str | None = None
    """The column that it should write. Left out: `output` or `observation`."""
    group: str | None = None
    """The column whose equal values stay in one split. Left out: `group`, if there is one."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(filter(None, listed(self.input)))


class Curation(Section):
    filters: bool = True
    """Drop short or broken trajectories, and do not predict empty actions, retries or unchanged screens."""
    keep_ratios: bool = False
    """Predict only each turn category's share of its turns, such as 5% of echoes."""
    max_turns: PositiveInt | None = None
    """Predict at most this many turns of a trajectory: the first, the last and some between. The benchmark takes 5."""


class DataConfig(Section):
    data: Sources | SplitFiles
    """A file, folder, glob, `hf://` data set or list of them, and from Python also rows or a DataFrame. Or `train`,
    `validation` and `test`, each with its own."""
    kind: Kind = "world"
    """`world` tunes a world model. `task` tunes an ordinary prompt, and sends it and each input just as they are."""
    user_message: str | None = None
    """In a task, the user's message with `{column}` for each column that it holds. Left out: the input column."""
    domain: str | None = None
    """The domain of records that name none, logs and tables included."""
    importer: Annotated[str, AfterValidator(function_in_file)] | None = None
    """Your own reader of a private format, as `FILE.py:FUNCTION`. It is run as Python code."""
    columns: Columns = Columns()
    """Which columns of a table to read."""
    curate: Curation | None = None
    """How the data is cleaned before it is split. `true` applies the filters alone."""
    split: SplitShares = SplitShares()
    """Shares of the trajectories, by a hash that neither `seed` nor added data moves."""
    allow_simulated: bool = False
    """Accept simulated episodes as ground truth."""
    mask_credentials: bool = True
    """Mask what looks like a key, token or password in agent logs."""

    @property
    def paths(self) -> list[Path]:
        """All that `data` names."""
        data = self.data
        sources = (*data.train, *data.validation, *data.test) if isinstance(data, SplitFiles) else data
        return [source for source in sources if isinstance(source, Path)]

    @field_validator("data", mode="before")
    @classmethod
    def _not_columns(cls, data: Any) -> Any:
        if isinstance(data, dict) and "input" in data:
            raise ValueError("a dict here holds train, validation and test. For columns, give `pandas.DataFrame(data)`")
        return data

    @field_validator("curate", mode="before")
    @classmethod
    def _switch(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return {} if value else None
        return value

    @field_validator("user_message")
    @classmethod
    def _names_columns(cls, template: str) -> str:
        if not column_names(template):
            raise ValueError("it names no column. Write each with single braces, as in 'Subject: {subject}'")
        return template

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        named = self.columns.inputs
        if self.kind != "task" and (self.user_message or len(named) > 1):
            raise ValueError("`user_message` and several input columns are for a task. Add `kind: task`")
        if len(named) > 1 and not self.user_message:
            example = "\n".join(f"{{{name}}}" for name in named)
            raise ValueError(f"columns.input: say how the columns make one message, as `user_message: {example!r}`")
        used = {name.lower() for name in column_names(self.user_message or "")}
        if used and (unused := [name for name in named if name.lower() not in used]):
            raise ValueError(f"user_message does not use the input column `{unused[0]}`. Add {{{unused[0]}}} to it")
        return self

    @field_validator("domain")
    @classmethod
    def _lower(cls, domain: str | None) -> str | None:
        return (domain or "").strip().lower() or None
