"""`inputs.jsonl.gz`: all that a run was made from, so that its folder needs no other file.

The first line is a `Header`. Each of the others is `["text", TEXT]`, `["turn", …]` or `["trajectory", …]`. Texts and
turns are numbered as they come and named by their number, so one that recurs is stored once.
"""

import gzip
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

from autoprompt.data.layout import strip_marker
from autoprompt.data.packed import PackedTurn, TextPool
from autoprompt.data.splits import NAMES, Splits
from autoprompt.data.trajectory import Check, Trajectory, Turn
from autoprompt.errors import InputError, RunError
from autoprompt.experiment import Experiment
from autoprompt.prompts.prompt import Prompt
from autoprompt.prompts.template import Template
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.journal import dumped, loaded
from autoprompt.run.loading import context_of
from autoprompt.scoring.scorer import Scoring

_LONG_FIELDS = ("initial_state", "instruction", "task", "answer", "system_prompt")
_SHORT_FIELDS = (
    "id",
    "domain",
    "group",
    "tools_inferred",
    "targets",
    "simulated",
    "unanswered",
    "row_values",
    "variant",
)


@dataclass(frozen=True)
class StoredDomain:
    template: Template
    row_template: Template | None
    scoring: Scoring


@dataclass(frozen=True)
class Header:
    domains: dict[str, StoredDomain]
    warnings: tuple[str, ...]
    builtins: dict[str, str]
    others: dict[str, str]
    """What one command alone reads, such as labels, by the experiment's key."""


def save_inputs(path: Path, inputs: Inputs, others: Mapping[str, str]) -> None:
    domains = {d.name: StoredDomain(d.seed.template, d.seed.context.row_template, d.scoring) for d in inputs.domains}
    header = Header(domains, inputs.warnings, dict(inputs.builtins), dict(others))
    draft = path.with_name(f".{path.name}.tmp")
    try:
        with gzip.open(draft, "wt", encoding="ascii", compresslevel=3) as file:
            writer = _Writer(file)
            writer.line(dumped(Header, header))
            for domain in inputs.domains:
                for split in NAMES:
                    for trajectory in getattr(domain.splits, split):
                        writer.trajectory(split, trajectory)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise RunError(f"Cannot write {path}: {error.strerror}. Free some space or choose another place.") from None


def read_header(path: Path) -> Header:
    with _lines(path) as lines:
        return loaded(Header, next(lines))


def read_inputs(path: Path, experiment: Experiment) -> Inputs:
    """`experiment` gives the variables and the limit on history."""
    with _lines(path) as lines:
        header, reader = loaded(Header, next(lines)), _Reader()
        readers: dict[str, Any] = {"text": reader.text, "turn": reader.turn, "trajectory": reader.trajectory}
        for kind, *fields in lines:
            readers[kind](*fields)
    train, validation, test = (tuple(reader.splits[name]) for name in NAMES)
    domains = []
    for name, stored in header.domains.items():
        splits = Splits(train, validation, test).of(name)
        seed = Prompt(stored.template, context_of(experiment, splits, stored.row_template))
        domains.append(Domain(name, splits, seed, stored.scoring))
    return Inputs(tuple(domains), header.warnings, header.builtins)


@contextmanager
def _lines(path: Path) -> Iterator[Iterator[Any]]:
    try:
        with gzip.open(path, "rt", encoding="ascii") as file:
            yield map(json.loads, file)
    except Exception as error:  # the file may be anyone's, and may hold anything
        fault = str(error).partition("\n")[0] or "it is empty"
        raise InputError(
            f"{path} cannot be read ({fault}). Restore it, or delete it and run the run's own command again."
        ) from None


class _Writer:
    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self._texts: dict[bytes, int] = {}
        self._turns: dict[tuple[Any, ...], int] = {}

    def line(self, value: Any) -> None:
        self._file.write(json.dumps(value, separators=(",", ":")) + "\n")

    def trajectory(self, split: str, trajectory: Trajectory) -> None:
        fields = {name: getattr(trajectory, name) for name in _SHORT_FIELDS}
        fields |= {name: self._text(getattr(trajectory, name)) for name in _LONG_FIELDS}
        fields["tools"] = self._text(json.dumps(trajectory.tools))
        fields["checks"] = [asdict(check) for check in trajectory.checks]
        self.line(["trajectory", split, [self._turn(turn) for turn in trajectory.turns], fields])

    def _turn(self, turn: Turn) -> int:
        """A row's action and observation are mostly cut from its messages, and then are not stored beside them."""
        parts: tuple[Any, ...]
        if messages := turn.messages:
            user, assistant = messages
            action = -1 - len(turn.action) if user.startswith(turn.action) else self._text(turn.action)
            observation = None if turn.observation == strip_marker(assistant) else self._text(turn.observation)
            parts = action, observation, self._text(user), self._text(assistant)
        else:
            parts = self._text(turn.action), self._text(turn.observation)
        if parts not in self._turns:
            self._turns[parts] = len(self._turns)
            self.line(["turn", *parts])
        return self._turns[parts]

    def _text(self, text: str | None) -> int | None:
        if text is None:
            return None
        key = sha256(text.encode(errors="surrogatepass")).digest()
        if key not in self._texts:
            self._texts[key] = len(self._texts)
            self.line(["text", text])
        return self._texts[key]


class _Reader:
    def __init__(self) -> None:
        self.splits: dict[str, list[Trajectory]] = {name: [] for name in NAMES}
        self._texts: list[str] = []
        self._turns: list[Turn] = []
        self._tools: dict[int, tuple[Any, ...]] = {}
        self._pool = TextPool()

    def text(self, text: str) -> None:
        self._texts.append(text)

    def turn(self, action: int, observation: int | None, *messages: int) -> None:
        """A negative `action` is -1 less the length of the user message's start."""
        texts = self._texts
        if not messages:
            self._turns.append(Turn(texts[action], texts[observation or 0]))
            return
        user, assistant = (texts[number] for number in messages)
        acted = user[: -1 - action] if action < 0 else texts[action]
        if observation is None:
            self._turns.append(self._pool.turn(acted, (user, assistant)))
        else:
            self._turns.append(PackedTurn(acted, texts[observation], (user, assistant)))

    def trajectory(self, split: str, turns: list[int], fields: dict[str, Any]) -> None:
        fields |= {name: None if fields[name] is None else self._texts[fields[name]] for name in _LONG_FIELDS}
        if fields["tools"] not in self._tools:
            self._tools[fields["tools"]] = tuple(json.loads(self._texts[fields["tools"]]))
        fields["tools"] = self._tools[fields["tools"]]
        fields["checks"] = tuple(Check(**check) for check in fields["checks"])
        fields["targets"] = None if fields["targets"] is None else tuple(fields["targets"])
        self.splits[split].append(self._pool.trajectory(tuple(self._turns[number] for number in turns), **fields))
