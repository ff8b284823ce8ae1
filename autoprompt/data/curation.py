"""Which trajectories and turns are worth predicting. A turn that is dropped stays in the history."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from autoprompt.data.kinds import tool_name
from autoprompt.data.lines import parse_json
from autoprompt.data.records import to_record
from autoprompt.data.rows import BENCHMARK_DOMAINS, GUI_DOMAINS, bare_action
from autoprompt.data.settings import Curation
from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.files import digest

KEEP_RATIOS = {
    "retrieval": 1.0,
    "expansion": 1.0,
    "action": 1.0,
    "transform": 0.5,
    "boilerplate": 0.1,
    "echo": 0.05,
    "other": 1.0,
}
SHORT_OBSERVATION = 100
_WORD = re.compile(r"\w+")
# A keystroke's "\n" is a line break, not the start of the next word.
_ESCAPE = re.compile(r"\\[nrt]")
_TOOL_DOMAINS = ("mcp", "search", "swe")
_ERROR = re.compile(
    r"^\W*(error|exception|traceback|fatal)\b|\w(Error|Exception):|<returncode>-?[1-9]|\"returncode\": -?[1-9]"
    r"|\b(command not found|timed out|too many requests|connection (refused|reset)|service unavailable)\b",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Curated:
    trajectories: tuple[Trajectory, ...]
    dropped_trajectories: dict[str, int]
    """Counts by reason."""
    dropped_turns: dict[str, int]
    """Counts by reason, in the trajectories that passed the filters."""

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"Curation dropped {what}: {', '.join(f'{why} ({count:,})' for why, count in counts.items())}."
            for what, counts in (("trajectories", self.dropped_trajectories), ("turns", self.dropped_turns))
            if counts
        )


def category(turn: Turn) -> str:
    """How the observation relates to the action, as a key of `KEEP_RATIOS`. The narrowest that fits wins."""
    action, observation = bare_action(turn), turn.observation
    asked, answered = _words(action), _words(observation)
    overlap = len(asked & answered) / max(len(asked), 1)
    novelty = len(answered - asked) / max(len(answered), 1)
    ratio = len(observation) / max(len(action), 1)
    signatures = {
        "echo": overlap >= 0.7 and novelty < 0.3,
        "boilerplate": overlap >= 0.5 and novelty < 0.5,
        "transform": novelty < 0.5 and ratio < 1,
        "expansion": overlap >= 0.5 and novelty >= 0.5 and ratio > 1.5,
        "retrieval": novelty >= 0.6 and ratio > 1,
        "action": novelty >= 0.5 and (ratio <= 1 or len(observation) < SHORT_OBSERVATION),
    }
    return next((name for name, fits in signatures.items() if fits), "other")


def fraction(*parts: object) -> float:
    """A number in [0, 1) that looks random and depends on `parts` alone."""
    return int(digest(*parts)[:13], 16) / 16**13


def distinct(trajectories: Iterable[Trajectory]) -> tuple[Trajectory, ...]:
    """One trajectory of each content. Which copy stays does not depend on their order."""
    copies: dict[str, list[Trajectory]] = {}
    for trajectory in trajectories:
        copies.setdefault(trajectory.key, []).append(trajectory)
    return tuple(same[0] if len(same) == 1 else min(same, key=_preference) for same in copies.values())


def curate(trajectories: Iterable[Trajectory], curation: Curation) -> Curated:
    given = tuple(trajectories)
    unique = distinct(given)
    dropped = Counter({"duplicate": len(given) - len(unique)})
    dropped_turns: Counter[str] = Counter()
    kept = []
    for trajectory in unique:
        if curation.filters and (fault := trajectory_fault(trajectory)):
            dropped[fault] += 1
        elif targets := _targets(trajectory, curation, dropped_turns):
            whole = len(targets) == len(trajectory.samples())
            kept.append(trajectory if whole else replace(trajectory, targets=targets))
        else:
            dropped["no turn left to predict"] += 1
    return Curated(tuple(kept), dict(+dropped), dict(+dropped_turns))


def _targets(trajectory: Trajectory, curation: Curation, dropped: Counter[str]) -> tuple[int, ...]:
    kept = []
    for sample in trajectory.samples():
        fault = turn_fault(sample) if curation.filters else None
        if not fault and curation.keep_ratios:
            name = category(trajectory.turns[sample.index])
            fault = f"over the {name} share" if fraction("keep", sample.id) >= KEEP_RATIOS[name] else None
        if fault:
            dropped[fault] += 1
        else:
            kept.append(sample.index)
    spread = replace(trajectory, targets=tuple(kept)).samples(curation.max_turns)
    dropped["over max_turns"] += len(kept) - len(spread)
    return tuple(sample.index for sample in spread)


def _preference(trajectory: Trajectory) -> tuple[bool, int, str, str]:
    return not trajectory.group, -len(trajectory.checks), trajectory.unit, digest(to_record(trajectory))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_ESCAPE.sub(" ", text).lower()))


def trajectory_fault(trajectory: Trajectory) -> str | None:
    # A row holds only the turns up to its own, and a custom domain may have one turn by design.
    if len(trajectory.turns) < 2 and trajectory.system_prompt is None and trajectory.domain in BENCHMARK_DOMAINS:
        return "fewer than two turns"
    if trajectory.tools and trajectory.domain in _TOOL_DOMAINS:
        declared = {tool_name(tool) or str(tool.get("type") or "") for tool in trajectory.tools}
        if any(name not in declared for turn in trajectory.turns for name in called_tools(turn)):
            return "calls an undeclared tool"
    if trajectory.domain in GUI_DOMAINS and _screen_lost(trajectory):
        return "broken GUI run"
    return None


def turn_fault(sample: Sample) -> str | None:
    turns, index = sample.trajectory.turns, sample.index
    action = bare_action(turns[index]).strip()
    if action in ("", "[]", "{}"):
        return "empty action"
    retried = index + 1 < len(turns) and bare_action(turns[index + 1]).strip() == action
    if retried and _ERROR.search(sample.observation[:2000]):
        return "error that is retried"
    if sample.trajectory.domain in GUI_DOMAINS and sample.before.strip() == sample.observation.strip():
        return "unchanged GUI state"
    return None


def called_tools(turn: Turn) -> list[str]:
    parsed = parse_json(bare_action(turn))
    calls = parsed if isinstance(parsed, list) else [parsed]
    return [str(call["name"]) for call in calls if isinstance(call, dict) and "name" in call]


def _screen_lost(trajectory: Trajectory) -> bool:
    """Half the screens are blank, or three or more actions never change the screen."""
    screens = [turn.observation.strip() for turn in trajectory.turns]
    return 2 * screens.count("") >= len(screens) or (len(screens) >= 3 and len(set(screens)) == 1)
