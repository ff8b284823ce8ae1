"""AgentWorldBench rows, in and out. A row is read as a trajectory with one target: its last turn."""

import re
from collections.abc import Mapping
from typing import Any

from autoprompt.data.layout import CLOSING_REQUEST, action_text, exchange
from autoprompt.data.packed import TextPool
from autoprompt.data.records import as_name, domain_name
from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.errors import InputError
from autoprompt.files import digest

BENCHMARK_DOMAINS = ("mcp", "search", "terminal", "swe", "android", "web", "os")
GUI_DOMAINS = ("android", "web", "os")
DEFAULT_DOMAIN = "mcp"
_ACTION_BLOCK = re.compile(r"\*\*Action:\*\*\s*(`{3,}+)(?:[\w-]*\n)?(.*?)\n?\1", re.DOTALL)


def is_row(record: Mapping[str, Any]) -> bool:
    return "turn_idx" in record or ("prompt" in record and ("system_str" in record or "current_prompt" in record))


def row_domain(row: Mapping[str, Any], default: str | None = None) -> str:
    return as_name(row.get("task")).rsplit("/", 1)[-1].strip().lower() or default or DEFAULT_DOMAIN


def row_sample(row: Any, place: str, *, need_truth: bool = True) -> Sample:
    """The turn that a row asks for. Without `need_truth`, a row that lacks its real observation has an empty one."""
    trajectory = from_row(row, place, need_truth=need_truth)
    return Sample(trajectory, len(trajectory.turns) - 1)


def from_row(
    row: Any, place: str, domain: str | None = None, *, pool: TextPool | None = None, need_truth: bool = True
) -> Trajectory:
    """`domain` stands in where the row names none. Rows read with one `pool` share their text."""
    if not isinstance(row, dict):
        raise InputError(f"{place}: expected a row: an object with `prompt`, `response` and `turn_idx`.")
    prompts, responses = _texts(row, "prompt", place), _texts(row, "response", place)
    count = _turn_number(row, len(prompts), place)
    if len(responses) < (count if need_truth else count - 1):
        raise InputError(f"{place}: turn_idx is {count}, but `response` has {len(responses)} entries. Add the rest.")
    pool = pool or TextPool()
    current = _text(row, "current_prompt", place) or prompts[count - 1]
    closing = prompts[count - 1].removeprefix(current) if prompts[count - 1].startswith(current) else ""
    if closing.startswith(CLOSING_REQUEST) and not prompts[0].endswith(closing):
        closing = CLOSING_REQUEST  # the rest is guidance, which only the last turn has
    actions = [prompt.removesuffix(closing) for prompt in prompts[: count - 1]] + [current]
    turns = tuple(
        pool.turn(action, (prompt, response))
        for action, prompt, response in zip(actions, prompts, [*responses, ""], strict=False)
    )
    name = domain_name(row_domain(row, domain), place)
    row_id = as_name(row.get("id"))
    return pool.trajectory(
        turns,
        id=row_id,
        domain=name,
        group=as_name(row.get("group")) or _group(name, row_id, turns[0]),
        system_prompt=_text(row, "system_str", place),
        targets=(count - 1,),
        simulated=row.get("simulated") is True,
    )


def to_row(sample: Sample, system_prompt: str) -> dict[str, Any]:
    """A sample as the reference script reads it. `group` and `simulated` are ours, and it passes them through."""
    trajectory = sample.trajectory
    exchanges = [exchange(trajectory, index) for index in range(sample.index + 1)]
    return {
        "task": trajectory.domain,
        "id": trajectory.id or trajectory.key,
        "group": trajectory.unit,
        "system_str": system_prompt,
        "prompt": [user for user, _ in exchanges],
        "response": [assistant for _, assistant in exchanges],
        "current_prompt": action_text(trajectory, sample.index),
        "turn_idx": sample.index + 1,
        "total_turns": len(trajectory.turns),
    } | ({"simulated": True} if trajectory.simulated else {})


def bare_action(turn: Turn) -> str:
    """The action alone. A row's action text also has a heading, and may have the task and the state."""
    block = _ACTION_BLOCK.search(turn.action) if turn.messages else None
    return block[2] if block else turn.action


def _group(domain: str, row_id: str, first: Turn) -> str:
    # Unrelated trajectories can share an id, so the first turn, which all of a trajectory's rows hold, is added.
    # The text around its action can differ between those rows.
    block = _ACTION_BLOCK.search(first.messages[0] if first.messages else first.action)
    return f"{row_id}#{digest(domain, block[2] if block else '', first.observation)}"


def _texts(row: Mapping[str, Any], key: str, place: str) -> list[str]:
    value = row.get(key, [])
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise InputError(f"{place}: `{key}` must be a list of texts, one for each turn.")
    return texts


def _text(row: Mapping[str, Any], key: str, place: str) -> str:
    text = row.get(key) or ""
    if not isinstance(text, str):
        raise InputError(f"{place}: `{key}` must be text, not {type(text).__name__}.")
    return text


def _turn_number(row: Mapping[str, Any], prompts: int, place: str) -> int:
    if not prompts:
        raise InputError(f"{place}: `prompt` is missing or empty. A row lists an action text for each turn.")
    given = row.get("turn_idx", 1 if prompts == 1 else None)
    digits = as_name(given)
    if not re.fullmatch(r"[0-9]{1,9}", digits) or not 1 <= int(digits) <= prompts:
        raise InputError(
            f"{place}: turn_idx is {digits or 'missing'}. Make it a number from 1 to {prompts}, the length of `prompt`."
        )
    return int(digits)
