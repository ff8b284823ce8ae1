"""The keys that say which data an experiment uses, and how it is read and split."""

from typing import Self

from pydantic import Field, model_validator

from autoprompt.config.section import FilePaths, Section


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


class DataConfig(Section):
    data: FilePaths | SplitFiles
    """A file, folder, glob or list of them; or `train`, `validation` and `test`, each with its own."""
    domain: str | None = None
    """The domain of records that name none."""
    split: SplitShares = SplitShares()
    """Shares of the trajectories, by a hash that neither `seed` nor added data moves."""
    allow_simulated: bool = False
    """Accept simulated episodes as ground truth."""
