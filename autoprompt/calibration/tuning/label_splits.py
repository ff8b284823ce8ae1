"""Which labels the agent reads, which the search measures on, and which are held out for the verdict."""

from collections import Counter

from autoprompt.calibration.labels import Labelled, Labels
from autoprompt.data.splits import NAMES
from autoprompt.files import digest
from autoprompt.run.inputs import Domain
from autoprompt.run.verdict import LEAST_TRAJECTORIES

_LEAST_SHARE = 0.2
_HELD_OUT, _VALIDATION = 0.4, 0.35
_LEAST_SEARCHED = 6
"""Trajectories. With as many more than a verdict needs, the verdict gets its own."""


def split_labels(labels: Labels, domain: Domain) -> dict[str, list[Labelled]]:
    """The labelled cases by split. These are the experiment's, if each has a fair share of labelled trajectories.

    `rubric label` draws none from the test, so otherwise they are divided anew. The test's are always held out.
    Empty if there are too few to tune on.
    """
    labelled = labels.by_case()
    splits = {each.sample.trajectory.unit: domain.split_of(each.sample) for each in labelled}
    counts = Counter(splits.values())
    for_verdict = LEAST_TRAJECTORIES if len(splits) >= LEAST_TRAJECTORIES + _LEAST_SEARCHED else 0
    if counts["test"] < for_verdict or any(counts[name] < _LEAST_SHARE * len(splits) for name in NAMES):
        units = sorted(splits, key=lambda unit: (splits[unit] != "test", digest("labels", unit)))
        held_out = max(round(_HELD_OUT * len(units)), for_verdict, counts["test"])
        validation = round(_VALIDATION / (1 - _HELD_OUT) * (len(units) - held_out))
        names = ["test"] * held_out + ["validation"] * validation + ["train"] * (len(units) - held_out - validation)
        splits = dict(zip(units, names, strict=True))
    if list(splits.values()).count("validation") < 2:
        return {}
    # Each trajectory's first label comes before any second one, so a short budget still reaches them all.
    seen: Counter[str] = Counter()
    rank = {}
    shuffled = sorted(labelled, key=lambda each: digest(each.id))
    for each in shuffled:
        unit = each.sample.trajectory.unit
        seen[unit] += 1
        rank[each.id] = seen[unit]
    ordered = sorted(shuffled, key=lambda each: rank[each.id])
    return {name: [each for each in ordered if splits[each.sample.trajectory.unit] == name] for name in NAMES}
