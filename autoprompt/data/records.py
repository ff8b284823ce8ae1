"""Our own format: a trajectory as one JSON object."""

import json
import math
import re
import unicodedata
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from autoprompt.data.trajectory import Check, Trajectory, Turn
from autoprompt.errors import InputError

DEFAULT_DOMAIN = "terminal"
_FOR_PEOPLE = {"metadata", "source", "synthetic"}


def as_text(value: Any) -> str:
    """Text as it is, and any other JSON value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_name(value: Any) -> str:
    """An id as text. A column with gaps comes out of pandas with 7 as 7.0, and a gap as NaN."""
    if is_missing(value):
        return ""
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def domain_name(text: str, place: str) -> str:
    """A domain in lower case. It names files in a run folder, so it must be a plain word."""
    name = unicodedata.normalize("NFKC", text).strip().lower().rstrip(".")
    if not re.fullmatch(r"\w[\w .-]{0,63}", name):
        raise InputError(f"{place}: {text[:80]!r} cannot name a domain. Use up to 64 letters, digits, '-' and '_'.")
    return name


def lower_keys(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()}


_Text = Annotated[str, BeforeValidator(as_text)]
_Name = Annotated[str, BeforeValidator(as_name)]


class _Fields(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError(f"expected an object with the keys {', '.join(list(cls.model_fields)[:2])}")
        return {key: value for key, value in lower_keys(data).items() if not is_missing(value)}


class _Turn(_Fields):
    action: _Text
    observation: _Text
    messages: tuple[_Text, _Text] | None = None


class _Check(_Fields):
    model_config = ConfigDict(extra="forbid")

    turn: int
    matches: str | None = None
    avoids: str | None = None

    @field_validator("matches", "avoids")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"not a regular expression ({error}). Put a backslash before a literal ( [ or *") from None
        return pattern

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not self.matches and not self.avoids:
            raise ValueError("a check needs `matches` or `avoids`. Add one")
        return self


class _Record(_Fields):
    turns: list[_Turn] = Field(min_length=1)
    id: _Name = ""
    domain: str = ""
    group: _Name = ""
    initial_state: _Text = ""
    tools: list[dict[str, Any]] = []
    tools_inferred: bool = False
    instruction: _Text = ""
    task: _Text = ""
    answer: str = ""
    checks: list[_Check] = []
    system_prompt: _Text | None = None
    targets: list[int] | None = None
    simulated: bool = False
    unanswered: bool = False
    row_values: dict[str, Any] = {}

    @model_validator(mode="after")
    def _turns_exist(self) -> Self:
        for key, numbers in (("checks", [check.turn for check in self.checks]), ("targets", self.targets or [])):
            for number in numbers:
                if not 1 <= number <= len(self.turns):
                    raise ValueError(f"{key}: there is no turn {number}. Name one from 1 to {len(self.turns)}")
        return self


def from_record(record: Any, place: str, domain: str | None = None) -> Trajectory:
    """`domain` stands in where the record names none. `place` is what an error names."""
    try:
        read = _Record.model_validate(record)
    except ValidationError as error:
        raise InputError(f"{place}: {_explain(error)}") from None
    built: dict[str, Any] = {
        "turns": tuple(Turn(turn.action, turn.observation, turn.messages) for turn in read.turns),
        "domain": domain_name(read.domain.strip() or domain or DEFAULT_DOMAIN, place),
        "group": read.group or None,
        "tools": tuple(read.tools),
        "checks": tuple(Check(check.turn, check.matches, check.avoids) for check in read.checks),
        "targets": None if read.targets is None else tuple(sorted({number - 1 for number in read.targets})),
    }
    return Trajectory(**(dict(read) | built))


def to_record(trajectory: Trajectory) -> dict[str, Any]:
    """What `from_record` reads back as an equal trajectory. Keys at their defaults are left out."""
    record = {key: getattr(trajectory, key) for key in _Record.model_fields if key != "turns"}
    record["tools"] = [dict(tool) for tool in trajectory.tools]
    record["checks"] = [{k: v for k, v in vars(check).items() if v is not None} for check in trajectory.checks]
    record["targets"] = None if trajectory.targets is None else [index + 1 for index in trajectory.targets]
    turns = [
        {"action": turn.action, "observation": turn.observation}
        | ({"messages": list(turn.messages)} if turn.messages else {})
        for turn in trajectory.turns
    ]
    meant_if_empty = ("system_prompt", "targets")
    kept = {key: value for key, value in record.items() if value or (key in meant_if_empty and value is not None)}
    return kept | {"turns": turns}


def ignored_keys(record: Mapping[str, Any]) -> list[str]:
    """The record's keys that mean nothing to us, each with the nearest one that does."""
    known = _Record.model_fields
    return [
        f"'{key}'" + "".join(f" (did you mean '{near}'?)" for near in get_close_matches(key, known, n=1, cutoff=0.75))
        for key in lower_keys(record)
        if key not in known and key not in _FOR_PEOPLE
    ]


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    keys = ".".join(str(step + 1 if isinstance(step, int) else step) for step in first["loc"])
    message = {
        "missing": "this key is required, and not null. Add it",
        "too_short": "this list is too short. Fill it, or remove the record",
        "extra_forbidden": "unknown key. A check has `turn`, `matches` and `avoids`",
    }.get(first["type"], first["msg"].removeprefix("Value error, "))
    return f"{keys}: {message}." if keys else f"{message}."
