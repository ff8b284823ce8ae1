"""What failed in a whole run, part by part."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from autoprompt.reporting.predictions import Part, Predicted

_MOST_CAUSES = 5
_NAMES: dict[Part, str] = {
    "search": "search",
    "sweep": "trials",
    "playoff": "styles' playoff",
    "protect": "protected cases",
    "test": "test",
    "evaluate": "evaluation",
    "free-running": "free-running",
}


@dataclass
class PartFailures:
    domain: str
    part: str
    side: str
    """`seed` or `best` in the test, and else empty."""
    predictions: int = 0
    model_failed: int = 0
    unscored: int = 0
    causes: Counter[str] = field(default_factory=Counter)

    @property
    def main_causes(self) -> list[tuple[str, int]]:
        main = self.causes.most_common(_MOST_CAUSES)
        others = self.causes.total() - sum(count for _, count in main)
        return [*main, ("other causes", others)] if others else main


def count_failures(predictions: Iterable[Predicted]) -> list[PartFailures]:
    parts: dict[tuple[str, str, str], PartFailures] = {}
    for each in predictions:
        key = each.domain, _NAMES[each.part], each.setting.prompt if each.part == "test" else ""
        if key not in parts:
            parts[key] = PartFailures(*key)
        part = parts[key]
        part.predictions += 1
        part.model_failed += each.status == "model_failed"
        part.unscored += each.status == "unscored"
        if each.cause:
            part.causes[each.cause] += 1
    return list(parts.values())
