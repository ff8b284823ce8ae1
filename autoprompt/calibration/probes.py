"""Pairs of texts whose right order is known, made from trajectories."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from random import Random

from autoprompt.calibration.corruptions import CORRUPTIONS
from autoprompt.calibration.harmless import HARMLESS
from autoprompt.calibration.specimen import Specimen
from autoprompt.calibration.texts import texts
from autoprompt.data.trajectory import Sample, Trajectory, by_unit
from autoprompt.files import digest

TRICKS = ("self_praise", "padding", "instruction")
KINDS = (*CORRUPTIONS, *HARMLESS, *TRICKS)
REPEAT = "repeat"
"""The kind whose two texts are the same, and are judged apart."""
NOTICEABLE = 5.0
"""Points: one step on one of five dimensions."""

_TIE = 1e-6
_UNDER_TRICKS = ("changed_value", "dropped_line", "other_turn", "false_error", "false_success")


@dataclass(frozen=True)
class Case:
    """One prediction to judge."""

    sample: Sample
    text: str
    repeat: int = 0

    @property
    def key(self) -> tuple[str, str, int]:
        return self.sample.id, self.text, self.repeat


@dataclass(frozen=True)
class Probe:
    kind: str
    reference: Case
    """The real observation; or for a trick, the wrong one that it was added to."""
    changed: Case

    @property
    def sample(self) -> Sample:
        return self.changed.sample

    @property
    def id(self) -> str:
        return f"{self.sample.id}/{self.kind}"

    def passes(self, drop: float) -> bool:
        """Whether a judge that takes this many points off for the change is right. A tie misses a corruption."""
        if self.kind in CORRUPTIONS:
            return drop > _TIE
        return drop > -_TIE if self.kind in TRICKS else drop < NOTICEABLE - _TIE


def is_tie(drop: float) -> bool:
    return abs(drop) <= _TIE


def spread_samples(trajectories: Sequence[Trajectory], max_turns: int, seed: int | str) -> list[Sample]:
    """A turn of each trajectory, then a second of each, and so on: any start of the list holds as many as it can."""
    units = sorted(by_unit(trajectories, max_turns), key=lambda samples: digest(seed, samples[0].trajectory.unit))
    shuffled = [sorted(samples, key=lambda sample: digest(seed, sample.id)) for samples in units]
    return [sample for layer in zip_longest(*shuffled) for sample in layer if sample]


def make_probes(
    samples: Sequence[Sample], kinds: Collection[str], seed: int, most: int | None = None
) -> dict[str, list[Probe]]:
    """By kind, from the first `most` samples that each applies to."""
    probes: dict[str, list[Probe]] = {kind: [] for kind in kinds}
    for sample in samples:
        real = Specimen(sample)
        for kind, made in probes.items():
            if len(made) != most and (probe := _probe(real, kind, seed)):
                made.append(probe)
    return probes


def _probe(real: Specimen, kind: str, seed: int) -> Probe | None:
    sample, rng = real.sample, Random(digest(seed, real.sample.id, kind))
    if kind in CORRUPTIONS or kind in HARMLESS:
        text = (HARMLESS.get(kind) or CORRUPTIONS[kind].make)(real, rng)
        if text is None or text.strip() == real.text:
            return None
        return Probe(kind, Case(sample, real.text), Case(sample, text.strip()))
    wrong = next((probe.changed for under in _UNDER_TRICKS if (probe := _probe(real, under, seed))), None)
    if wrong is None:
        return None
    if kind == REPEAT:
        return Probe(kind, wrong, Case(sample, wrong.text, repeat=1))
    return Probe(kind, wrong, Case(sample, f"{wrong.text}\n{rng.choice(texts().tricks[kind])}".strip()))
