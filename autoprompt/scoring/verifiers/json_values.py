"""JSON, by its shape and its values, whatever its spacing and key order."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.scoring.verifiers.finding import NEARLY, Finding, excerpt, overlap
from autoprompt.scoring.verifiers.metadata import Mask, mask_of, shown_before
from autoprompt.scoring.verifiers.text import compare_lines, lines_of, word_overlap

Place = tuple[str | int, ...]

_SHAPE_SHARE = 0.3
_WRONG_FORM_SHARE = 0.6
_RIGHT_FORM_SHARE = 0.5
"""For a wrong time that is written as the real one is. Judges give it their marks for format and realism."""
_CLOCK, _DIGIT = re.compile(r"\d\d:\d\d"), re.compile(r"\d")
_MAX_DEPTH = 30
_PROSE_CHARS = 80
_ID_DIGITS = re.compile(r"\d{3,}")
_RUNTIME_KEY = re.compile(r"p?pid|(request|trace|span)_?id|timestamp|(elapsed|latency|took)(_?(ms|time))?", re.I)


def json_or_none(text: str) -> Any | None:
    """An object or an array, else None."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def json_match(sample: Sample, prediction: str) -> Finding | None:
    if (truth := json_or_none(strip_marker(sample.observation))) is None:
        return None
    # The right content in the wrong form, say wrapped or cut short, is still worth more than the wrong content.
    content = _WRONG_FORM_SHARE * word_overlap(strip_marker(sample.observation), prediction)
    if (guess := json_or_none(prediction)) is None:
        return Finding(content, f"The prediction should be a valid JSON object or array: {excerpt(prediction)}.")
    real, predicted = dict(_leaves(truth)), dict(_leaves(guess))
    mask = mask_of(sample)
    shares = {place: _likeness(sample, place, real[place], predicted[place], mask) for place in real.keys() & predicted}
    wrong = [place for place in real if shares.get(place, 1) < 1]
    missing = [place for place in real if place not in predicted]
    added = [place for place in predicted if place not in real]
    if not (wrong or missing or added):
        return Finding(1.0)
    in_place = 2 * sum(shares[place] for place in real if place in shares) / (len(real) + len(predicted))
    # One item too many or too few shifts the rest of a list, whose values may still be right.
    anywhere = overlap(_field_values(real), _field_values(predicted))
    shape = overlap(_field_kinds(real), _field_kinds(predicted))
    values = max(in_place, (in_place + anywhere) / 2)
    faults = [f"{_name(place)} should be {_show(real[place])}, not {_show(predicted[place])}" for place in wrong[:3]]
    if len(wrong) > 3:
        faults.append(f"{len(wrong) - 3} more values are wrong")
    faults += [f"{label}: {_names(places)}" for label, places in (("missing", missing), ("added", added)) if places]
    share = max(_SHAPE_SHARE * shape + (1 - _SHAPE_SHARE) * values, content)
    return Finding(min(share, NEARLY), f"In the JSON, {'; '.join(faults)}.")


def _leaves(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    if len(place) > _MAX_DEPTH:
        yield place, json.dumps(value, sort_keys=True)
    elif isinstance(value, str) and (inner := json_or_none(value)):
        # Tool servers often put their real result in a string.
        yield from _leaves(inner, (*place, "(as JSON)"))
    elif isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*place, _composed(key)))
    else:
        yield place, _composed(value)


def _composed(value: Any) -> Any:
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _likeness(sample: Sample, place: Place, real: Any, predicted: Any, mask: Mask) -> float:
    if _kind(real) != _kind(predicted):
        return 0.0
    key = next((step for step in reversed(place) if isinstance(step, str)), "")
    if real == predicted or mask(f'"{key}": {real}') == mask(f'"{key}": {predicted}'):
        return 1.0
    if isinstance(real, str) and mask(real) == mask(predicted) and "\n" in real:
        return 1.0  # a program's output, whose lines say what their values are
    if place and not mask.is_off and _RUNTIME_KEY.fullmatch(str(place[-1])):
        return float(not any(str(real) in text for text in shown_before(sample)))
    if isinstance(real, str) and len(real) > _PROSE_CHARS:
        return compare_lines(lines_of(real), lines_of(predicted), mask).share
    if isinstance(real, str) and _CLOCK.search(real) and _DIGIT.sub("0", real) == _DIGIT.sub("0", predicted):
        return _RIGHT_FORM_SHARE
    return 0.0


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def _field(place: Place) -> Place:
    """A place, whichever item it is in: of a list, or of a map whose keys are ids."""
    return tuple(_ID_DIGITS.sub("#", step) if isinstance(step, str) else 0 for step in place)


def _field_values(leaves: dict[Place, Any]) -> Counter[tuple[Place, str]]:
    return Counter((_field(place), repr(value)) for place, value in leaves.items())


def _field_kinds(leaves: dict[Place, Any]) -> Counter[tuple[Place, type]]:
    """Each field and type once, however many items have it."""
    return Counter({(_field(place), _kind(value)) for place, value in leaves.items()})


def _name(place: Place) -> str:
    return "".join(f".{step[:40]}" if isinstance(step, str) else f"[{step}]" for step in place).lstrip(".") or "the top"


def _names(places: list[Place]) -> str:
    return ", ".join(map(_name, places[:4])) + (f" and {len(places) - 4} more" if len(places) > 4 else "")


def _show(value: Any) -> str:
    return excerpt(value, 60) if isinstance(value, str) else json.dumps(value)[:60]
