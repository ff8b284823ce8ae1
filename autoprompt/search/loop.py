"""The mixed-edit search."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from autoprompt.search.problem import Effect, Mix, Option, Problem, Rollout, Standing
from autoprompt.stats.effects import Duels, fit_effects


def least_evaluations(options: int = 0, *, rounds: int = 1) -> int:
    """The smallest budget that can search, with this many initial options."""
    return max(24, 4 * options) + (16 if rounds else 0)


async def run_search(
    problem: Problem,
    initial: Sequence[Option],
    *,
    evaluations: int,
    rounds: int,
    seed: int,
    on_round: Callable[[Standing], None] | None = None,
) -> Standing:
    rng, options, spent = np.random.default_rng(seed), list(initial), 0
    standing = Standing(0, 0, frozenset(), None, 0.0, ())
    rows: list[tuple[Mix, Mix, float, int, int, float]] = []
    runs: Counter[tuple[tuple[str, ...], Mix]] = Counter()

    def rollout(samples: Sequence[str], mix: Mix) -> Rollout:
        runs[tuple(samples), mix] += 1
        return Rollout(tuple(samples), mix, runs[tuple(samples), mix] - 1)

    def legal(wanted: Sequence[Option]) -> Mix:
        taken: list[Option] = []
        for option in wanted:
            if not any(option.blocks & other.blocks for other in taken):
                taken.append(option)
        return frozenset(option.id for option in taken)

    for number in range(1, 7):
        if number <= min(rounds, 3) and problem.train and spent + 24 < evaluations:
            shown = [rollout(problem.train[rng.integers(len(problem.train))][:5], standing.best)]
            await problem.measure(f"show-{number}", shown)
            proposals = await problem.propose(standing, shown, 4)
            options += proposals.options
            spent += len(shown[0].samples) + proposals.cost
        if not options or not problem.validation:
            continue
        allowance, units, rollouts = (evaluations - spent) // (7 - number), [], []
        while allowance >= 2:
            units.append(int(rng.integers(len(problem.validation))))
            samples = problem.validation[units[-1]][: min(2, allowance // 2)]
            order = [options[i] for i in rng.permutation(len(options))]
            cut = rng.binomial(len(order), 0.5)
            rollouts += [rollout(samples, legal(order[:cut])), rollout(samples, legal(order[cut:]))]
            allowance -= 2 * len(samples)
            spent += 2 * len(samples)
        scores = await problem.measure(f"round-{number}", rollouts)
        for i, unit in enumerate(units):
            both = [(a, b) for a, b in zip(*scores[2 * i : 2 * i + 2], strict=True) if a is not None and b is not None]
            if both:
                a, b = np.mean(both, axis=0)
                rows.append((rollouts[2 * i].mix, rollouts[2 * i + 1].mix, a - b, len(both), unit, a))
        if not rows:
            continue
        first, second = (np.array([[float(o.id in row[side]) for o in options] for row in rows]) for side in (0, 1))
        gap, turns, owners, level = (np.array([row[k] for row in rows]) for k in (2, 3, 4, 5))
        fit = fit_effects(Duels(first, second, gap, turns, owners))
        best = legal([options[i] for i in np.argsort(-fit.mean) if fit.mean[i] > 0.6])
        gain = float(sum(mean for o, mean in zip(options, fit.mean, strict=True) if o.id in best))
        effects = tuple(
            Effect(o.id, float(m), (float(m - 2 * e), float(m + 2 * e)), int(n), "kept" if o.id in best else "open")
            for o, m, e, n in zip(options, fit.free_mean, fit.free_error, turns @ abs(first - second), strict=True)
        )
        standing = Standing(number, spent, best, float(np.mean(level - first @ fit.mean)) + gain, gain, effects)
        if on_round:
            on_round(standing)
    return standing
