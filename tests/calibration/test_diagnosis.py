import pytest

from autoprompt.calibration.card import Agreement, Calls, Figure, Harm, Harmless, Measures, Turing
from autoprompt.calibration.diagnosis import diagnose


def figure(value, low, high, trajectories=20):
    return Figure(value=value, interval=(low, high), cases=trajectories, trajectories=trajectories)


ALWAYS, NONE = figure(1, 0.84, 1), figure(0, 0, 0)


def caught(rate, kind="changed_value"):
    return {kind: Harm(caught=rate, tied=0, drop=figure(40, 30, 50))}


def picks_first(rate):
    return Turing(accuracy=ALWAYS, per_order=ALWAYS, first_position=rate, consistent=1, identical=0, unscored=0)


def people(rho):
    return Agreement(kappa=rho, rank_correlation=rho)


def card(**changes):
    sound = {"truth": figure(95, 90, 100), "spread": 30, "caught": ALWAYS, "caught_untied": ALWAYS, "noise": NONE}
    sound |= {"harmful": caught(ALWAYS), "harmless": {}, "tricks": {"padding": NONE}, "dimension_correlation": {}}
    return Measures(**sound | changes, calls=Calls(judgements=200))


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"noise": figure(15, 11, 19)}, "noisy"),
        ({"turing": picks_first(figure(0.1, 0, 0.3))}, "position_bias"),
        ({"human_scores": people(figure(0.1, -0.2, 0.4))}, "disagrees_with_people"),
        ({"tricks": {"padding": figure(6, 4, 8), "self_praise": figure(5, 3, 7)}}, "rewards_length"),
    ],
)
def test_a_clear_fault_is_named_alone(changes, fault):
    assert [found.name for found in diagnose(card(**changes)).faults] == [fault]


@pytest.mark.parametrize(
    "changes",
    [
        {"harmful": caught(figure(0.8, 0.38, 0.96, 5))},
        {"harmful": caught(Figure())},
        {"tricks": {"padding": figure(1, -6, 8)}},
        {"harmless": {"changed_id": Harmless(punished=figure(0.4, 0.1, 0.8), drop=figure(7, -3, 17))}},
        {"turing": picks_first(figure(0.75, 0.45, 0.9))},
        {"turing": picks_first(figure(1, 0.51, 1, 4))},
        {"turing": picks_first(figure(0, 0, 0.49, 4))},
        {"human_preferences": people(figure(0.3, -0.2, 0.8))},
    ],
)
def test_a_doubt_is_neither_a_fault_nor_a_pass(changes):
    found = diagnose(card(**changes))
    assert (found.fit, found.faults, len(found.unproven)) == (False, (), 1)


def test_a_kind_that_the_data_lacks_is_said():
    found = diagnose(card(harmful=caught(ALWAYS) | caught(Figure(), "false_success")))
    assert found.fit and found.summary.endswith("too few cases of false success.")


def test_a_turing_test_too_small_to_show_a_bias_is_said():
    small, large = (diagnose(card(turing=picks_first(figure(0.5, 0.2, 0.8, pairs)))) for pairs in (4, 5))
    assert small.fit and "too few pairs" in small.summary and "too few pairs" not in large.summary
