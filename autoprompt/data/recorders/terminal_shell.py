"""A real Bash on a pseudo-terminal, in a scratch home folder, under a made-up user and host."""

import os
import pwd
import re
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pexpect

from autoprompt.data.recorders.terminal_screen import COLUMNS, ROWS
from autoprompt.errors import InputError

USER, HOST, HOME = "user", "host", "/home/user"
LONGEST_OUTPUT = 64_000
SETTLING = 0.03
# Each prompt ends with an invisible mark that holds the last exit status.
MARK = re.compile(r"\x1b\]777;(\d*)\x07")
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "PS1": rf"{USER}@{HOST}:\w$ \[\e]777;$?\a\]",
    "PS2": r"> \[\e]777;\a\]",
    "USER": USER,
    "LOGNAME": USER,
    "HOSTNAME": HOST,
    "TERM": "linux",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "HISTFILE": "",
    "INPUTRC": os.devnull,
    "BASH_SILENCE_DEPRECATION_WARNING": "1",
}


@dataclass(frozen=True)
class Output:
    text: str
    status: int | None
    """The exit status, if the shell is back at its main prompt."""
    cut: bool
    """Only the end of the output was kept."""


class Shell:
    def __init__(self, process: "pexpect.spawn[str]", root: Path, spared: str) -> None:
        self.ended = False
        self._process = process
        self._disguises = _disguises(root, spared)

    def type(self, keys: str, duration: float) -> Output:
        """Type, and read until the next prompt, the shell's end, or for `duration` seconds."""
        deadline, unsent = time.monotonic() + duration, keys.encode(errors="replace")
        text, cut, prompt = "", False, None
        while not self.ended and time.monotonic() < deadline:
            with suppress(OSError):  # a program that reads nothing lets the terminal's buffer fill up
                unsent = unsent[os.write(self._process.child_fd, unsent) :]
            try:
                text += self._process.read_nonblocking(LONGEST_OUTPUT, SETTLING)
            except pexpect.TIMEOUT:
                if prompt and not unsent:
                    break
            except pexpect.EOF:
                self.ended = True
            except BlockingIOError:
                continue
            if len(text) > LONGEST_OUTPUT:
                kept = text[-LONGEST_OUTPUT:]
                text, cut = kept.partition("\n")[2] or kept, True
            prompt = _waiting_prompt(text, keys)
        text = MARK.sub("", text)
        for pattern, disguise in self._disguises:
            text = pattern.sub(disguise, text)
        return Output(text, int(prompt[1]) if prompt and prompt[1] else None, cut)


@contextmanager
def open_shell(spared: str = "") -> Iterator[Shell]:
    """Words in `spared` are the user's own, and are shown as they are even where they name this machine."""
    if not (bash := shutil.which("bash")):
        raise InputError("Recording needs bash, which is not on PATH. Install it.")
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        root = Path(scratch).resolve()
        (home := root / HOME.lstrip("/")).mkdir(parents=True)
        process = pexpect.spawn(
            bash,
            ["--noprofile", "--norc"],
            cwd=str(home),
            env={**ENVIRONMENT, "HOME": str(home)},
            dimensions=(ROWS, COLUMNS),
            encoding="utf-8",
            codec_errors="replace",
            preexec_fn=_usual_settings,
        )
        try:
            os.set_blocking(process.child_fd, False)
            yield Shell(process, root, spared)
        finally:
            _end_session(process.pid)
            process.close(force=True)


def _waiting_prompt(text: str, keys: str) -> re.Match[str] | None:
    """The last prompt, unless it ended an earlier command, and the typed line has been entered at it since."""
    marks = list(MARK.finditer(text))
    if not marks or (keys.endswith("\n") and text.startswith(keys.replace("\n", "\r")[:40], marks[-1].end())):
        return None
    return marks[-1]


def _usual_settings() -> None:
    """Undo what the shell would inherit from this process."""
    os.umask(0o022)
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)


def _end_session(leader: int | None) -> None:
    """End the shell and whatever it started, background jobs included."""
    for pid in [int(entry.name) for entry in Path("/proc").glob("[0-9]*")]:
        with suppress(OSError):
            if os.getsid(pid) == leader:
                os.kill(pid, signal.SIGKILL)


def _disguises(root: Path, spared: str) -> list[tuple[re.Pattern[str], str]]:
    """Patterns for what names this machine, each with its replacement."""
    host = os.uname().nodename
    names = [(host, HOST), (host.partition(".")[0], HOST)]
    with suppress(KeyError):  # a container's user may have no entry
        account = pwd.getpwuid(os.getuid())
        names += [(account.pw_dir.rstrip("/"), HOME), (account.pw_name, USER)]
    words = [(re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])"), disguise) for name, disguise in names if name]
    return [(re.compile(re.escape(str(root)) + "/?"), "/"), *(pair for pair in words if not pair[0].search(spared))]
