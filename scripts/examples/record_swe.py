"""Record the swe examples: file tools, bash, Python and git on small repositories that each hold one bug."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from autoprompt.data.trajectory import Trajectory, Turn
from scripts.examples.example_set import read_scenarios, save, tool, tool_call

Step = tuple[str, dict[str, str]]

TOOLS = (
    tool("bash", "Run a command in a new shell at the repository's root.", "command"),
    tool("view", "Show a file with line numbers.", "path"),
    tool("create", "Write a file.", "path", "text"),
    tool("str_replace", "Replace text that occurs exactly once in a file.", "path", "old", "new"),
)
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
    "LC_ALL": "C",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": "0",
    "GIT_CONFIG_NOSYSTEM": "1",
    **{
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in {"NAME": "Dev", "EMAIL": "dev@example.com", "DATE": "2025-03-04T10:00:00Z"}.items()
    },
}
TEST = """import unittest

from {name} import {name}


class Test(unittest.TestCase):
    def test_{name}(self):
        self.assertEqual({call}, {expected})
"""


@dataclass(frozen=True)
class Workspace:
    root: Path

    def bash(self, command: str) -> str:
        shell = ["bash", "-c", f"exec 2>&1; {command}"]
        done = subprocess.run(shell, cwd=self.root, env=ENVIRONMENT, capture_output=True, text=True, timeout=60)
        return f"{done.stdout}[exit code {done.returncode}]"

    def view(self, path: str) -> str:
        if not (self.root / path).is_file():
            return f"Error: {path} does not exist."
        lines = (self.root / path).read_text().splitlines()
        return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, 1))

    def create(self, path: str, text: str) -> str:
        (self.root / path).write_text(text)
        return f"Created {path}."

    def str_replace(self, path: str, old: str, new: str) -> str:
        text = (self.root / path).read_text()
        if (count := text.count(old)) != 1:
            return f"Error: the old text occurs {count} times in {path}. Nothing was changed."
        (self.root / path).write_text(text.replace(old, new))
        return f"Edited {path}:\n{self.view(path)}"


def plan(number: int, name: str, call: str, old: str, new: str) -> list[Step]:
    """One of seven ways to go about a fix, some with a slip on the way."""

    def bash(command: str) -> Step:
        return "bash", {"command": command}

    path, script = f"{name}.py", f"from {name} import {name}\nprint(repr({call}))\n"
    view, tests = ("view", {"path": path}), bash("python -m unittest")
    fix = ("str_replace", {"path": path, "old": old, "new": new})
    slip = ("str_replace", {"path": path, "old": f"\t{old}", "new": f"\t{new}"})
    probe, rerun = bash(f"python -c {shlex.quote(script)}"), bash("python repro.py")
    return [
        [view, tests, fix, tests],
        [bash(f"grep -rn {name} --include='*.py' . | sort"), view, slip, fix, bash("git diff")],
        [view, ("create", {"path": "repro.py", "text": script}), rerun, fix, rerun, bash("git status --short")],
        [bash(f"cat {path}"), fix, bash(f"git commit -am 'Fix {name}'"), bash("git log --oneline")],
        [("view", {"path": f"test_{path}"}), view, probe, fix, bash("git diff --stat")],
        [("view", {"path": f"src/{path}"}), bash("ls"), view, fix, bash("python -m unittest -v")],
        [view, fix, probe, bash(f"git restore {path}"), probe],
    ][number]


def record(name: str, bug: dict[str, str], way: int) -> Trajectory:
    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder).resolve())
        workspace.create(f"{name}.py", bug["code"] + "\n")
        workspace.create(f"test_{name}.py", TEST.format(name=name, **bug))
        workspace.bash(f"git init -q -b main && git add . && git commit -qm 'Add {name}'")
        turns = []
        for action, arguments in plan(way, name, bug["call"], bug["old"], bug["new"]):
            output = getattr(workspace, action)(**arguments)
            turns.append(Turn(tool_call(action, arguments), output.replace(str(workspace.root), "/workspace")))
    return Trajectory(
        tuple(turns),
        id=name,
        tools=TOOLS,
        task=f"{bug['call']} should return {bug['expected']}. Fix it.",
        initial_state=f"/workspace is a clean git repository on branch main, with {name}.py and test_{name}.py. "
        f"Python is {sys.version_info.major}.{sys.version_info.minor}.",
    )


if __name__ == "__main__":
    bugs = read_scenarios("swe").items()
    save("swe", [record(name, bug, way) for (name, bug), way in zip(bugs, cycle(range(7)))])
