"""A finished run's result, as its journal holds it."""

import json
from typing import TypeVar

from pydantic import BaseModel

from autoprompt.run.journal import Journal

M = TypeVar("M", bound=BaseModel)


class ResultRecord(BaseModel):
    """How a finished run ended. All files but the manifest and the inputs can be written again from it."""

    files: dict[str, str]
    """Texts by their name in the run folder."""
    outcomes: dict[str, list[tuple[str, str]]]
    """By file: each line's details, and which prompt it is of."""
    basis: list[str]
    """The scored ones among them. Only a result that rests on others can follow this one."""

    @classmethod
    def latest(cls, journal: Journal) -> "ResultRecord | None":
        steps = journal.steps("result/")
        return cls.model_validate(journal.plan(steps[-1])) if steps else None

    def result(self, kind: type[M]) -> M:
        return kind.model_validate(json.loads(self.files["result.json"]))

    def append_to(self, journal: Journal) -> "ResultRecord":
        """Returns what is stored, which another worker may have written."""
        step = f"result/{len(journal.steps('result/')) + 1:04}"
        journal.record({step: (self.model_dump(), None)})
        return self.model_validate(journal.plan(step))
