"""Records terminal trajectories by typing a script's commands into a real shell."""

import json
from dataclasses import dataclass

from autoprompt.data.recorders.terminal_screen import ScrollingScreen
from autoprompt.data.recorders.terminal_script import KEYS, Scene, Step
from autoprompt.data.recorders.terminal_shell import LONGEST_OUTPUT, Shell, open_shell
from autoprompt.data.trajectory import Trajectory, Turn
from autoprompt.errors import InputError, RunError

STARTING = 30.0


@dataclass(frozen=True)
class Recording:
    trajectory: Trajectory
    warnings: tuple[str, ...]


def record_scene(scene: Scene) -> Recording:
    """Run one trajectory in a new shell and a new scratch folder. The commands have this user's rights."""
    turns, warnings, screen = [], [], ScrollingScreen()
    with open_shell(spared="".join(step.keystrokes for step in (*scene.setup, *scene.steps))) as shell:
        first_screen = screen.show(_prepare(shell, scene))
        running: Step | None = None
        for step in scene.steps:
            if shell.ended:
                warnings.append(f"{step.place}: the shell has exited, so the trajectory ends before this line.")
                break
            output = shell.type(KEYS.get(step.keystrokes, step.keystrokes), step.duration)
            action = json.dumps([{"keystrokes": step.keystrokes, "duration": step.duration}], ensure_ascii=False)
            turns.append(Turn(action, screen.show(output.text)))
            running = None if output.status is not None or shell.ended else running or step
            if output.cut:
                warnings.append(f"{step.place}: only the last {LONGEST_OUTPUT:,} characters of the output are kept.")
        if running:
            warnings.append(
                f"{running.place}: the prompt never came back, so any later lines were this command's input. "
                "Raise @duration above it, or end it with `@key C-c`."
            )
    state = f"{scene.state}\n\n{first_screen}".strip()
    return Recording(Trajectory(tuple(turns), id=scene.id, group=scene.group, initial_state=state), tuple(warnings))


def _prepare(shell: Shell, scene: Scene) -> str:
    """Run the setup, leave no trace of it, and give the prompt."""
    output = shell.type("", STARTING)
    if output.status is None:
        raise RunError(f"Bash showed no prompt ({output.text.strip()!r}). Check that `bash --norc` starts.")
    for step in scene.setup:
        output = shell.type(step.keystrokes, step.duration)
        if output.status is None:
            raise InputError(f"{step.place}: the prompt did not come back. Correct the command, or raise @duration.")
        if output.status:
            said = " ".join(ScrollingScreen().show(output.text).split("\n")[1:-1][-3:])
            raise InputError(f"{step.place}: the setup failed with status {output.status} ({said}). Correct it.")
    if scene.setup:
        output = shell.type("history -c\n", STARTING)
    return output.text.rpartition("\n")[2]
