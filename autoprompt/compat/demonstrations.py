"""How format 1 wrote example turns: a long one was cut in the middle."""

from collections.abc import Iterable, Sequence

from autoprompt.data.layout import fenced
from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.files import digest
from autoprompt.prompts.template import Layout

_LONGEST = 2000
"""Characters shown of an action or an observation, and compared of a query."""


def clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    cut = f"\n[… {len(text) - limit} characters left out …]\n"
    return text[: limit * 2 // 3] + cut + text[len(text) - (limit - limit * 2 // 3) :]


def format_turns(turns: Iterable[Turn], limit: int = _LONGEST, *, layout: Layout = "agentworld") -> str:
    """Plain turns read as the chat itself does, since a model would copy headings and fences."""
    if layout == "task":
        return "\n\n".join(f"Input: {clip(t.action, limit)}\nOutput: {clip(t.observation, limit)}" for t in turns)
    if layout == "plain":
        return "\n\n".join(f"user\n{clip(t.action, limit)}\nassistant\n{clip(t.observation, limit)}" for t in turns)
    return "\n\n".join(
        f"Action:\n{fenced(clip(turn.action, limit))}\nObservation:\n{fenced(clip(turn.observation, limit))}"
        for turn in turns
    )


def fixed_demonstrations(
    train: Sequence[Trajectory], count: int, *, limit: int, seed: int, layout: Layout = "agentworld"
) -> dict[str, str]:
    """The opening turns of `count` trajectories, each within `limit` characters, by the unit that they came from."""
    by_unit = {trajectory.unit: trajectory for trajectory in train if not trajectory.unanswered}
    heading = "An example:" if layout == "task" else "An example from another episode:"
    texts = {}
    for unit in sorted(by_unit, key=lambda unit: digest(seed, unit))[:count]:
        turns = by_unit[unit].turns
        openings = [format_turns(turns[:n], layout=layout) for n in (3, 2, 1)]
        shown = next(
            (text for text in openings if len(text) <= limit), format_turns(turns[:1], limit // 2, layout=layout)
        )
        texts[unit] = f"{heading}\n\n{shown}"
    return texts


def retrieved_demonstrations(samples: Iterable[Sample], layout: Layout) -> str:
    return format_turns((sample.trajectory.turns[sample.index] for sample in samples), layout=layout)
