"""The wording that calibration adds to observations, from `judges/calibration/texts.yaml`."""

from functools import cache

from autoprompt.config import Section, load_yaml
from autoprompt.files import BUILTIN


class Texts(Section):
    errors: dict[str, tuple[str, ...]]
    successes: dict[str, str]
    words: tuple[str, ...]
    tricks: dict[str, tuple[str, ...]]
    changes: dict[str, str]
    critique: str
    turing_critique: str
    agent: str
    small_agent: str


@cache
def texts() -> Texts:
    return load_yaml(BUILTIN / "judges" / "calibration" / "texts.yaml", Texts)
