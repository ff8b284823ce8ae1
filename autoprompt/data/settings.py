"""The keys that say which data an experiment uses, and how it is read and split."""

from typing import Any, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from autoprompt.config import FilePaths, Section


class SplitFiles(Section):
    train: FilePaths
    """What the agent reads and demonstrations come from."""
    validation: FilePaths
    """What edits are measured on."""
    test: FilePaths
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
        if abs((total := self.train + self.validation + self.test) - 1) > 0.011:
            raise ValueError(f"train, validation and test add up to {total:g}. Make them add up to 1")
        return self


class Columns(Section):
    input: str | None = None
    """The column that the model is given. Left out: `input` or `action`."""
    output: str | None = None
    """The column that it should write. Left out: `output` or `observation`."""
    group: str | None = None
    """The column whose equal values stay in one split. Left out: `group`, if there is one."""


class Curation(Section):
    filters: bool = True
    """Drop short or broken trajectories, and do not predict empty actions, retries or unchanged screens."""
    keep_ratios: bool = False
    """Predict only each turn category's share of its turns, such as 5% of echoes."""
    max_turns: PositiveInt | None = None
    """Predict at most this many turns of a trajectory: the first, the last and some between. The benchmark takes 5."""


class DataConfig(Section):
    data: FilePaths | SplitFiles
    """A file, folder, glob or list of them; or `train`, `validation` and `test`, each with its own."""
    domain: str | None = None
    """The domain of records that name none, logs and tables included."""
    columns: Columns = Columns()
    """Which columns of a CSV or JSON Lines table to read."""
    curate: Curation | None = None
    """How the data is cleaned before it is split. `true` applies the filters alone."""
    split: SplitShares = SplitShares()
    """Shares of the trajectories, by a hash that neither `seed` nor added data moves."""
    allow_simulated: bool = False
    """Accept simulated episodes as ground truth."""
    mask_credentials: bool = True
    """Mask what looks like a key, token or password in agent logs."""

    @field_validator("curate", mode="before")
    @classmethod
    def _switch(cls, value: Any) -> Any:
        return ({} if value else None) if isinstance(value, bool) else value

    @field_validator("domain")
    @classmethod
    def _lower(cls, domain: str | None) -> str | None:
        return (domain or "").strip().lower() or None
