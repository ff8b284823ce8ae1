"""AndroidControl: parallel lists, in which action i leads from tree i to tree i + 1."""

import json
from typing import Any

from autoprompt.compat.importers.episode import Importer, LoggedEpisode, each_record, first_text
from autoprompt.data.lines import parse_json
from autoprompt.data.records import as_text

_TEXTS = {"text": "text", "content_description": "desc", "hint_text": "hint", "tooltip": "tooltip", "resource_id": "id"}
_USUALLY_TRUE = {"is_visible": "hidden", "is_enabled": "disabled"}


def _fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    episode.domain, episode.task = "android", first_text(record, "goal")
    episode.id = first_text(record, "episode_id") or episode.id
    episode.group = episode.group or episode.id
    screens = [_screen(parse_json(tree)) for tree in record["accessibility_trees"]]
    episode.initial_state = screens[0] if screens else ""
    for index, action in enumerate(record["actions"], 1):
        episode.turn("", parse_json(action), screens[index] if index < len(screens) else None)


def _screen(tree: Any) -> str:
    """A line for each element, without the null and false fields that are most of a tree's size."""
    if not isinstance(tree, list):
        return as_text(tree)
    return "\n".join(f"[{index}] {_element(element)}" for index, element in enumerate(tree))


def _element(element: dict[str, Any]) -> str:
    parts = [str(element.get("class_name") or "View").rpartition(".")[2]]
    parts += [
        f"{name}={json.dumps(element[key], ensure_ascii=False)}" for key, name in _TEXTS.items() if element.get(key)
    ]
    if box := element.get("bbox_pixels"):
        parts.append(f"bounds=[{box['x_min']},{box['y_min']}][{box['x_max']},{box['y_max']}]")
    flags = sorted(key for key, value in element.items() if key.startswith("is_") and value is True)
    parts += [key.removeprefix("is_") for key in flags if key not in _USUALLY_TRUE]
    parts += [word for key, word in _USUALLY_TRUE.items() if element.get(key) is False]
    return " ".join(parts)


IMPORTER = Importer(
    "AndroidControl", lambda record: {"accessibility_trees", "actions"} <= record.keys(), each_record(_fill)
)
