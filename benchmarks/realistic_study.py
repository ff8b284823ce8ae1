"""True gain on work shaped like our users', AutoPrompt beside three peers. A simulation: no model is involved.

python -m benchmarks.realistic_study [--worlds seven varied no-gain] [--evaluations 1400] [--seeds 20] [--first-seed 0]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.realistic_searches import PEERS, with_autoprompt
from benchmarks.realistic_world import NO_GAIN, SEVEN, VARIED, World

GROUPS = {"seven": SEVEN, "varied": VARIED, "no-gain": NO_GAIN}
COLUMNS = ("World", *PEERS, "AutoPrompt", "Lead on the best peer", "`improved`", "`proven`", "`likely`")


def one_seed(kind, evaluations, seed):
    """Each search's true gain, then whether ours ends `improved`, and what its user gets under each `recommend`."""
    gains = []
    for search in (*PEERS.values(), with_autoprompt):
        world = World(seed, kind)
        prompt, found = search(world, evaluations)
        gains.append(world.true_gain(prompt))
    improved, likely = found.verdict == "improved", found.recommended == "best"
    return [*gains, improved, gains[-1] * improved, gains[-1] * likely]


def row(name, runs):
    """`runs` is seeds by the figures of `one_seed`."""
    *peers, ours, improved, proven, likely = runs.T
    lead = ours - max(peers, key=np.mean)
    cells = [name, *(f"{peer.mean():.1f}" for peer in peers), with_error(ours), with_error(lead)]
    return f"| {' | '.join(cells)} | {improved.mean():.1%} | {proven.mean():.2f} | {likely.mean():.2f} |"


def with_error(values):
    return f"{values.mean():.2f} ± {values.std(ddof=1) / len(values) ** 0.5:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--worlds", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--evaluations", type=int, default=1400)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0, help="the search was tuned on seeds from 1000 to 1999")
    parser.add_argument("--processes", type=int, default=2)
    arguments = parser.parse_args()
    seeds = np.arange(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    with ProcessPoolExecutor(arguments.processes) as pool:
        for group in arguments.worlds:
            worlds = []
            for number, (name, kind) in enumerate(GROUPS[group].items()):
                runs = pool.map(partial(one_seed, kind, arguments.evaluations), (seeds + 10_000 * number).tolist())
                worlds.append(np.array(list(runs)))
                print(row(name, worlds[-1]), flush=True)
            if group != "no-gain":
                print(row(f"**Mean of these {len(worlds)}**", np.mean(worlds, axis=0)), flush=True)


if __name__ == "__main__":
    main()
