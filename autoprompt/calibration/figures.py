"""Figures with intervals by trajectory."""

from collections.abc import Sequence
from statistics import fmean

from autoprompt.calibration.card import Figure
from autoprompt.stats.agreement import Statistic, bootstrap_interval, rate_interval
from autoprompt.stats.intervals import mean_interval

Rows = Sequence[tuple[str, float]]
"""Each value with its unit."""


def rate(rows: Rows) -> Figure:
    units, values = [unit for unit, _ in rows], [float(value) for _, value in rows]
    return _figure(fmean(values), rate_interval(values, units), units) if rows else Figure()


def mean(rows: Rows, low: float = -100, high: float = 100) -> Figure:
    if not rows:
        return Figure()
    units, values = [unit for unit, _ in rows], [value for _, value in rows]
    interval = mean_interval(values, units)
    return _figure(fmean(values), (max(interval.low, low), min(interval.high, high)) if interval else None, units)


def agreement(statistic: Statistic, rows: Sequence[tuple[str, float, float]]) -> Figure:
    """Each row is a unit and two raters' values."""
    if not rows:
        return Figure()
    units, first, second = zip(*rows, strict=True)
    value = statistic(first, second)
    return _figure(value, None if value is None else bootstrap_interval(statistic, first, second, units), units)


def _figure(value: float | None, interval: tuple[float, float] | None, units: Sequence[str]) -> Figure:
    return Figure(value=value, interval=interval, cases=len(units), trajectories=len(set(units)))
