"""AgentWorld's layout of a turn as chat messages."""

from autoprompt.data.trajectory import Trajectory

MARKER = "**Environment Observation:**"
ANSWER_TAG = "predicted_observation"
CLOSING_REQUEST = f"\n\nWrite what the environment answers between <{ANSWER_TAG}> and </{ANSWER_TAG}>."


def action_text(trajectory: Trajectory, index: int) -> str:
    """A turn's action under its heading, without the closing request."""
    turn = trajectory.turns[index]
    if turn.messages:
        return turn.action
    task = f"**Task Instruction:**\n{trajectory.task}\n\n" if trajectory.task and index == 0 else ""
    return f"### Turn {index + 1}\n{task}**Action:**\n{fenced(turn.action)}"


def exchange(trajectory: Trajectory, index: int) -> tuple[str, str]:
    """A turn as a user message and an assistant message."""
    turn = trajectory.turns[index]
    return turn.messages or (action_text(trajectory, index) + CLOSING_REQUEST, f"{MARKER}\n{turn.observation}")


def strip_marker(text: str) -> str:
    """An observation without its leading marker (where none leads, without every marker) and outer white space."""
    text = text.strip()
    return (text.removeprefix(MARKER) if text.startswith(MARKER) else text.replace(MARKER, "")).strip()


def fenced(text: str) -> str:
    """Text in a fence that nothing inside it can close."""
    fence = "```"
    while fence in text:
        fence *= 2
    return f"{fence}\n{text}\n{fence}"
