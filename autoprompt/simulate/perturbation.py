"""Faults that strike some turns of an episode, by its seed."""

from dataclasses import dataclass

from autoprompt.data.curation import fraction
from autoprompt.errors import InputError
from autoprompt.simulate.wording import perturbation_texts

FAILURES = ("error", "timeout")
"""The kinds in which the action does not succeed."""


@dataclass(frozen=True)
class Perturbations:
    rate: float = 0.0
    kinds: tuple[str, ...] = ()
    """None named: all of them."""

    def __post_init__(self) -> None:
        if not 0 <= self.rate <= 1:
            raise InputError(f"perturb is {self.rate}. Give the share of turns, from 0 to 1, such as 0.2.")
        if unknown := [kind for kind in self.kinds if kind not in perturbation_texts()]:
            raise InputError(f"'{unknown[0]}' is no perturbation. Choose from {', '.join(perturbation_texts())}.")
        if self.kinds and not self.rate:
            raise InputError("Perturbations are named, but their rate is 0. Set perturb too, such as 0.2.")

    def at(self, seed: int, turn: int) -> str | None:
        """The kind of fault at a turn, if any.

        The action has no say, so agents that share a seed meet the same faults. A higher rate only adds to them.
        """
        if fraction("perturb", seed, turn) >= self.rate:
            return None
        kinds = sorted(set(self.kinds or perturbation_texts()))
        return kinds[int(fraction("kind", seed, turn) * len(kinds))]
