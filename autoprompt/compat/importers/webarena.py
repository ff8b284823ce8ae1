"""WebArena steps: a record holds the page before its action, so an action's result is the next record's page."""

import re
from collections.abc import Iterable
from typing import Any

from autoprompt.compat.importers.conversation import messages_of, text_of
from autoprompt.compat.importers.episode import Importer, LoggedEpisode, first_text, task_id
from autoprompt.data.lines import Line
from autoprompt.data.notes import Notes

_PAGE = re.compile(r"^OBSERVATION:[ \n]?(.*?)(?=\nOBJECTIVE:|\nPREVIOUS ACTIONS?:|\Z)", re.DOTALL | re.MULTILINE)
_OBJECTIVE = re.compile(r"^OBJECTIVE:\s*(.*?)(?=\nPREVIOUS ACTIONS?:|\nOBSERVATION:|\Z)", re.DOTALL | re.MULTILINE)
_FENCED = re.compile(r"```(?:[a-z]+\n(?!```))?(.*?)```", re.DOTALL)


def _last(record: dict[str, Any], role: str) -> str:
    """Earlier messages of a step are the prompt's examples."""
    return next((text_of(m["content"]) for m in reversed(messages_of(record)) if m["role"] == role), "")


def _recognises(record: dict[str, Any]) -> bool:
    prompt = _last(record, "user")
    return bool(
        _PAGE.search(prompt) and ("id" in record or task_id(record)) and re.search(r"^(URL|OBJECTIVE):", prompt, re.M)
    )


def _read(lines: Iterable[Line], notes: Notes) -> Iterable[LoggedEpisode]:
    episodes: dict[str, LoggedEpisode] = {}
    for line in lines:
        name = first_text(line.value, "id") or task_id(line.value)
        prompt = _last(line.value, "user")
        page = _PAGE.findall(prompt)[0].strip("\n")
        if name not in episodes:
            task = "".join(_OBJECTIVE.findall(prompt)[:1]).strip()
            group = task_id(line.value) or name
            episodes[name] = LoggedEpisode(
                line, notes, id=name, group=group, domain="web", task=task, initial_state=page
            )
        episode = episodes[name]
        if episode.calls and episode.calls[-1].result is None:
            episode.calls[-1].result = page
        reply = _last(line.value, "assistant") or text_of(line.value.get("output"))
        if actions := [span.strip() for span in _FENCED.findall(reply) if span.strip()]:
            episode.turn("", actions[-1], None)
        else:
            notes.add("Skipped steps without an action", line.place)
    return episodes.values()


IMPORTER = Importer("WebArena steps", _recognises, _read)
