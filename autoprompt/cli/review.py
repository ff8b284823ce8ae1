"""`optimize --review`: each proposal as a question in the terminal."""

import asyncio
import sys
import threading
from concurrent.futures import Future

import click
from rich.console import Console

from autoprompt.errors import RunError
from autoprompt.reporting.formats import plain
from autoprompt.search.review import Proposal


async def ask_in_terminal(proposal: Proposal) -> bool | str:
    answer: Future[bool | str] = Future()
    answer.set_running_or_notify_cancel()

    def work(_stdin: object) -> None:
        try:
            answer.set_result(_ask(proposal))
        except click.Abort:
            answer.set_exception(
                RunError("--review got no answer. Earlier answers are kept: the same command resumes.")
            )
        except Exception as error:
            answer.set_exception(error)

    # A daemon, so that Ctrl-C does not wait for the answer.
    # It holds on to stdin, since Python aborts if it closes that at exit while a thread is reading it.
    threading.Thread(target=work, args=[sys.stdin], daemon=True).start()
    return await asyncio.wrap_future(answer)


def _ask(proposal: Proposal) -> bool | str:
    lines = [plain(f"\nEdit {proposal.id} for {proposal.domain}: {proposal.kind}, from {proposal.source}", "bold")]
    if proposal.reason:
        lines.append(plain(f"Why: {proposal.reason}"))
    if proposal.when:
        lines.append(plain(f"Where: {', '.join(proposal.when[:20])}"))
    lines += [plain(f"- {line}", "red") for line in proposal.replaces.splitlines()]
    sign, colour = ("-", "red") if proposal.kind == "delete" else ("+", "green")
    lines += [plain(f"{sign} {line}", colour) for line in proposal.text.splitlines()]
    if proposal.objection:
        lines.append(plain(f"Your text was refused, because {proposal.objection}.", "yellow"))
    console = Console(stderr=True)
    for line in lines:
        console.print(line, soft_wrap=True)
    question = "Accept (a), reword (w) or refuse (r)?" if proposal.can_reword else "Accept (a) or refuse (r)?"
    choices = click.Choice(["a", "w", "r"] if proposal.can_reword else ["a", "r"], case_sensitive=False)
    choice = click.prompt(question, type=choices, show_choices=False, prompt_suffix=" ", err=True)
    if choice != "w":
        return bool(choice == "a")
    text: str = click.prompt("Its new text, or nothing to open your editor", default="", show_default=False, err=True)
    return text or click.edit(proposal.text) or _ask(proposal)
