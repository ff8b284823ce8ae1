"""Runs that go on from one run are not in each other's journals, so this machine lists their looks at the test."""

from contextlib import suppress

from autoprompt.errors import AutoPromptError
from autoprompt.files import digest, write_text
from autoprompt.run.session import TEST_OPENED, Session
from autoprompt.run.trust import state_folder

OTHER_LOOKS = "other_looks"


def note_look(session: Session, first_run: str) -> None:
    """Just before the test opens. `first_run` is the id of the run that this one goes back to, if any."""
    own, journal = session.manifest.id, session.journal
    if journal.replaying:
        return
    folder = state_folder() / "looks" / digest(first_run or own)
    counted = {digest(own), *(digest(step.removeprefix(TEST_OPENED)) for step in journal.steps(TEST_OPENED))}
    journal.decide(OTHER_LOOKS, lambda: sum(file.name not in counted for file in folder.glob("[!.]*")))
    with suppress(AutoPromptError):  # the only loss is a warning
        write_text(folder / digest(own), "")


def other_looks_warnings(session: Session) -> list[str]:
    if not (others := session.journal.plan(OTHER_LOOKS)):
        return []
    return [
        f"Other runs from the same first one have opened the test too: {others} on this machine, beyond those that "
        "this run counts. The best of several verdicts is likelier to be luck."
    ]
