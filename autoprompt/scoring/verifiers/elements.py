"""A screen's tree, by its elements, and by how far the change from the screen before was foreseen."""

import json
import re
import unicodedata
from collections import Counter
from dataclasses import replace

from autoprompt.data.layout import strip_marker
from autoprompt.data.rows import GUI_DOMAINS
from autoprompt.data.trajectory import Sample
from autoprompt.scoring.verifiers.finding import NEARLY, Finding, excerpt, overlap
from autoprompt.scoring.verifiers.json_values import json_or_none
from autoprompt.scoring.verifiers.metadata import Mask, mask_of

_XML_TAG = re.compile(r"<[A-Za-z][^<>]*+>[^<]*+")
_PLACEMENT = r"id|bid|ref|index|bounds|bbox\w{0,10}|(?:screen)?coord|position|size|x|y|width|height"
_PLACEMENT_KEY = re.compile(_PLACEMENT, re.IGNORECASE)
# Handles and pixels are assigned as a screen is drawn.
_HANDLE = re.compile(
    r"^(?:\[[a-z]{0,2}\d++\]|\d++[.:)\t]|UI element \d++:)|\[ref=\w++\]|\(-?\d++, ?-?\d++(?:, ?\d++){0,2}\)"
    r"|(?:bounds=)?(?>(?:\[-?\d++, ?-?\d++(?:, ?\d++){0,2}\])+)"
    rf"|(?<![\w-])(?:{_PLACEMENT})\"?(?:=|\": ?)\"?-?\d++\"?"
)


def elements_of(text: str, mask: Mask) -> list[str]:
    """Each element's role, name and state: from a JSON list, from XML, or one to a line."""
    value = json_or_none(text)
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        kept = ({key: field for key, field in item.items() if not _PLACEMENT_KEY.fullmatch(key)} for item in value)
        parts = [json.dumps(item, sort_keys=True, ensure_ascii=False) for item in kept]
    else:
        parts = _XML_TAG.findall(text) if text.startswith("<") and text.endswith(">") else text.split("\n")
    bare = (" ".join(_HANDLE.sub("", part.strip()).split()) for part in parts)
    return mask(unicodedata.normalize("NFC", "\n".join(filter(None, bare)))).splitlines()


def element_overlap(sample: Sample, prediction: str) -> Finding | None:
    if sample.trajectory.domain not in GUI_DOMAINS:
        return None
    mask = replace(mask_of(sample), known=frozenset())  # the screen before is compared too
    real_order = elements_of(strip_marker(sample.observation).strip(), mask)
    predicted_order = elements_of(prediction.strip(), mask)
    if len(real_order) < 2:
        return None
    if real_order == predicted_order:
        return Finding(1.0)
    real, predicted = Counter(real_order), Counter(predicted_order)
    if real == predicted:
        return Finding(NEARLY, "The elements are right, but their order is not.")
    share = overlap(real, predicted)
    earlier = sample.history[-1].observation if sample.history else sample.trajectory.initial_state
    before = Counter(elements_of(strip_marker(earlier), mask))
    faults = [
        f"{bag.total()} {label}, such as {', '.join(excerpt(element, 80) for element in list(bag)[:3])}"
        for label, bag in (("missing", real - predicted), ("invented", predicted - real))
        if bag
    ]
    # Most of a screen stays as it was, so a copy of the last one would otherwise score nearly full marks.
    if before and before != real:
        share *= (1 + overlap(_changes(before, real), _changes(before, predicted))) / 2
        if before == predicted:
            faults.append("the screen is predicted unchanged, but the action changed it")
    return Finding(min(share, NEARLY), f"Of {real.total()} elements: {'; '.join(faults)}.")


def _changes(before: Counter[str], after: Counter[str]) -> Counter[str]:
    added = {f"+{element}": count for element, count in (after - before).items()}
    removed = {f"-{element}": count for element, count in (before - after).items()}
    return Counter(added | removed)
