from collections import Counter

import pytest

from autoprompt.simulate.perturbation import Perturbations


def strikes(perturbations, seed):
    return {turn: kind for turn in range(1, 2001) if (kind := perturbations.at(seed, turn))}


def test_faults_come_at_the_rate_in_every_kind_and_by_the_seed():
    struck = strikes(Perturbations(0.2), seed=0)
    assert len(struck) == pytest.approx(400, abs=55)  # three standard deviations
    counts = Counter(struck.values())
    assert set(counts) == {"error", "timeout", "partial", "paged"} and min(counts.values()) > 65
    assert struck.keys() != strikes(Perturbations(0.2), seed=1).keys()
    assert struck.items() < strikes(Perturbations(0.4), seed=0).items()
    assert (len(strikes(Perturbations(0), 0)), len(strikes(Perturbations(1), 0))) == (0, 2000)
