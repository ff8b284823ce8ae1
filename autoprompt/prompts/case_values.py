"""The names, paths and ids that belong to one trajectory or group. What recurs is part of the environment."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from autoprompt.data.kinds import kind_of
from autoprompt.data.trajectory import Trajectory

# Scripts that are written without spaces would swallow a file's name that stands in them.
_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
WORD = re.compile(rf"{_LETTER}(?:{_LETTER}|[./@:-])*{_LETTER}")
_FILE_NAME = re.compile(r"(?<=/)[\w-]+\.\w+(?![\w./-])")
_JSON_KEY = re.compile(r'"([a-z]+(?:_[a-z\d]+)+)\\?":')
_CALLED = re.compile(r'"(?:name|tool|tool_name)\\?": ?\\?"([\w.:/-]+)\\?", ?\\?"(?:arg|param|input)|\b([a-z_][\w.]*)\(')
# Looks like a path, id or number, not like a word.
_SPECIFIC = re.compile(r"(?=.{4})(?=.*(\d|[./@_]))")
_CAPITALISED = re.compile(
    r"(?:(\w+)[^\w\n]{1,4}|^\W*)(?=([A-ZÀ-Þ][a-zß-ÿ]{3,})(?![a-zA-Z\d_])[^\w\n]*(\w*))", re.MULTILINE
)
_OF_A_MESSAGE = re.compile(r"error|warn|exception|fail|fatal|message|detail|reason|status", re.IGNORECASE)
_NAMES_IN_A_PLACE = 3


def case_values(trajectories: Iterable[Trajectory]) -> frozenset[str]:
    by_unit: dict[str, set[str]] = {}
    declared: set[str] = set()
    places: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for trajectory in trajectories:
        if trajectory.unit not in by_unit:  # a row's tools are in its system prompt
            declared.update(WORD.findall(trajectory.system_prompt or ""))
        texts = [trajectory.initial_state, trajectory.instruction, trajectory.task]
        texts += [text for turn in trajectory.turns for text in (turn.action, turn.observation)]
        text = "\n".join(texts).replace("\\n", "\n")
        by_unit.setdefault(trajectory.unit, set()).update(WORD.findall(text), _FILE_NAME.findall(text))
        declared.update(WORD.findall(str(trajectory.tools)), _JSON_KEY.findall(text), _tools_used(trajectory))
        for before, word, after in _CAPITALISED.findall(text):
            if not _OF_A_MESSAGE.search(before):
                places[before, "" if before else after][word] = trajectory.unit
    counts = Counter(word for words in by_unit.values() for word in words)
    specific = {word for word, count in counts.items() if count == 1 and _SPECIFIC.match(word)}
    return frozenset((specific | set(_names(places.values(), counts))) - declared)


def _tools_used(trajectory: Trajectory) -> Iterator[str]:
    """A tool or a command is the environment's, even if one trajectory alone calls it."""
    for turn in trajectory.turns:
        yield from kind_of(turn, trajectory.domain).split()
        yield from (name or function for name, function in _CALLED.findall(turn.action))


def _names(places: Iterable[dict[str, str]], counts: Counter[str]) -> Iterator[str]:
    """Proper names: rare capitalised words that stand where other trajectories have rare words of their own."""
    for words in places:
        rare = {word: unit for word, unit in words.items() if counts[word] == 1 and word.lower() not in counts}
        if len(set(rare.values())) >= _NAMES_IN_A_PLACE:
            yield from rare
