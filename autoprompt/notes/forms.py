"""The turns of `train` by kind of action, and each kind by the forms that its results take."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from autoprompt.data.kinds import sample_kind
from autoprompt.data.layout import strip_marker
from autoprompt.data.rows import GUI_DOMAINS, bare_action
from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.scoring.verifiers.outcome import is_error
from autoprompt.scoring.verifiers.terminal import split_screen

_NOTHING = re.compile(r"[\s\[\]{}(),:]*(?:null|None)?\s*")
_EMPTY_JSON = re.compile(r'\{(?:\s*"[^"]*":\s*(?:\[\s*\]|\{\s*\}|""|null|0)\s*,?)*\s*\}')
_WRAPPING = re.compile(r"</?(?:output|stdout)>|<returncode>0</returncode>|\[?exit (?:code|status):? 0\]?", re.I)
_NOT_THE_MESSAGE = re.compile(r"Traceback|\W*(?:returncode|exit (?:code|status))", re.I)
_VALUE = re.compile(r"""'[^'\n]*'|(?<![{,] )(?<!\{)"[^"\n]*"(?![:,}])|\S*[\d/]\S*|\S+\.\w+""")
_WORD = re.compile(r"[^\W\d]+")
_MESSAGE_WORDS = 6
_LINES_READ = 200


@dataclass(frozen=True)
class Form:
    outcome: Literal["success", "empty", "unchanged", "error"]
    message: str = ""
    """The first words of an error, without the values of its case."""

    def __str__(self) -> str:
        return f"error: {self.message}" if self.message else self.outcome


@dataclass(frozen=True)
class Kind:
    name: str
    forms: dict[Form, tuple[Sample, ...]]
    """Success first, and then the commonest first."""

    @property
    def count(self) -> int:
        return sum(map(len, self.forms.values()))


def group_by_kind(train: Iterable[Trajectory]) -> list[Kind]:
    """The turns of `train` by kind of action, the commonest kind first.

    Turns that a model wrote, or that an instruction steered, are left out: they teach nothing of the real environment.
    """
    found: dict[str, dict[Form, list[Sample]]] = {}
    for trajectory in train:
        if trajectory.simulated or trajectory.instruction:
            continue
        for sample in trajectory.samples():
            if sample.expected is not None:
                found.setdefault(sample_kind(sample), {}).setdefault(form_of(sample), []).append(sample)
    kinds = []
    for name, forms in found.items():
        order = sorted(forms, key=lambda form: (form.outcome != "success", -len(forms[form]), str(form)))
        kinds.append(Kind(name, {form: tuple(forms[form]) for form in order}))
    return sorted(kinds, key=lambda kind: (-kind.count, kind.name))


def form_of(sample: Sample) -> Form:
    result = _result(sample)
    if sample.trajectory.domain in GUI_DOMAINS and result and result == strip_marker(sample.before):
        return Form("unchanged")
    if is_error(result):
        return Form("error", _message(error_line(sample), bare_action(sample.trajectory.turns[sample.index])))
    content = _WRAPPING.sub("", result).strip()
    if _NOTHING.fullmatch(content) or _EMPTY_JSON.fullmatch(content):
        return Form("empty")
    return Form("success")


def error_line(sample: Sample) -> str:
    """The line that says what went wrong. A bare "ERROR:" comes with the line after it."""
    lines = [line.strip() for line in _WRAPPING.sub("", _result(sample)).split("\n")[-_LINES_READ:]]
    lines = [line for line in lines if _WORD.search(line) and not _NOT_THE_MESSAGE.match(line)]
    if not lines:
        return "a status other than 0, and no message"
    at = next((at for at in reversed(range(len(lines))) if is_error(lines[at])), 0)
    return " ".join(lines[at : at + 2] if len(lines[at].split()) == 1 else lines[at : at + 1])


def _result(sample: Sample) -> str:
    """The observation, and of a terminal without the prompt and the echo."""
    result = strip_marker(sample.observation)
    return "\n".join(split_screen(sample.action, result).body) if sample.trajectory.domain == "terminal" else result


def _message(line: str, action: str) -> str:
    words = _WORD.findall(_VALUE.sub(" ", line[:400]))
    # A name that the action gave mostly ends the message, as in "no such table: pets".
    given = set(_WORD.findall(action))
    while len(words) > 2 and words[-1] in given:
        words.pop()
    return " ".join(words[:_MESSAGE_WORDS])
