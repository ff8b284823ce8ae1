"""A finished test's pairs of predictions, in the random order in which an audit takes them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from autoprompt.calibration.labels import case_key
from autoprompt.data.layout import strip_marker
from autoprompt.errors import InputError
from autoprompt.files import digest
from autoprompt.run.folder import RunFolder
from autoprompt.run.result import FINISHED, OptimizeResult
from autoprompt.run.stored import load_result
from autoprompt.scoring.outcome import Outcome
from autoprompt.stats.sampling import round_robin


@dataclass(frozen=True)
class TestedPair:
    """One sample's first pass that was scored on both sides."""

    seed: Outcome
    best: Outcome
    mean_gain: float
    """Over all its passes."""

    @property
    def differs(self) -> bool:
        return _text(self.seed) != _text(self.best)

    @property
    def to_score(self) -> list[Outcome]:
        """A failure of the model scores 0, whoever is asked."""
        return [side for side in (self.seed, self.best) if side.status == "scored"]


def key_of(outcome: Outcome) -> str:
    return case_key(outcome.sample, strip_marker(outcome.prediction))


def finished_test(folder: RunFolder) -> tuple[OptimizeResult, dict[str, list[TestedPair]]]:
    """The result, and each domain's pairs. A domain that kept its seed has none."""
    result = load_result(folder.path)
    if not isinstance(result, OptimizeResult) or result.status not in FINISHED:
        raise InputError(f"{folder.path} has no verdict to audit. Name a finished run of `optimize` or `sweep`.")
    if not any(domain.samples for domain in result.domains.values()):
        raise InputError(f"The test of {folder.path} is still sealed. Run its command without --no-test first.")
    passes: dict[str, dict[int, dict[str, Outcome]]] = {}
    for each in folder.outcomes():
        passes.setdefault(each.sample, {}).setdefault(each.repeat, {})[each.prompt] = each
    pairs: dict[str, list[TestedPair]] = {name: [] for name in result.domains}
    seed = folder.manifest().seed
    for sample in sorted(passes, key=lambda sample: digest("audit", seed, sample)):
        whole = [own for _, own in sorted(passes[sample].items()) if _is_whole(own)]
        if whole:
            gain = fmean((own["best"].score or 0) - (own["seed"].score or 0) for own in whole)
            pairs[whole[0]["seed"].domain].append(TestedPair(whole[0]["seed"], whole[0]["best"], gain))
    if not any(pair.differs for own in pairs.values() for pair in own):
        raise InputError(f"In {folder.path} both sides predicted the same on the test, so there is no gain to audit.")
    return result, pairs


def draw_pairs(pairs: Mapping[str, Sequence[TestedPair]], predictions: int) -> Iterator[tuple[TestedPair, float]]:
    """Pairs to audit, each with its chance. Domains take turns, and a larger draw begins with a smaller one."""
    differing = {name: [pair for pair in own if pair.differs] for name, own in pairs.items()}
    # A pair counts as two even where one side failed, or such pairs would be likelier.
    drawn = round_robin(differing.values())[: predictions // 2]
    counts = {name: sum(pair.seed.domain == name for pair in drawn) for name in differing}
    return ((pair, counts[pair.seed.domain] / len(differing[pair.seed.domain])) for pair in drawn)


def _is_whole(sides: Mapping[str, Outcome]) -> bool:
    return len(sides) == 2 and all(side.score is not None for side in sides.values())


def _text(outcome: Outcome) -> str | None:
    return strip_marker(outcome.prediction) if outcome.status == "scored" else None
