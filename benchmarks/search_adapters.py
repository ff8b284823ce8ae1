"""AutoPrompt's search and GEPA's, each wired to the simulated world. Neither reads a rule's name."""

import asyncio
from types import SimpleNamespace

import gepa
import numpy as np

from autoprompt.search.mixed_edits import MixedEdits
from autoprompt.search.problem import EditRef, Proposals
from autoprompt.search.settings import Search
from autoprompt.search.strategy import run_search
from benchmarks.search_world import PROPOSAL_COST, SEARCHABLE, SEED_PROMPT, TURNS

RULE_CHARS = 100
TRAIN_TRAJECTORIES = 20
"""Of 53, which is the ratio of the default split."""


class WorldProblem:
    """A proposal is one edit, kept or dropped whole with any harmful passenger. With `split`, each rule is one."""

    def __init__(self, world, split=False):
        self._world, self._split, self._edits, self._critiques = world, split, {}, {}
        self._rng, self.lengths, self.kinds = np.random.default_rng(world.seed), {}, {}
        trajectories = [[str(i) for i in range(start, start + TURNS)] for start in range(0, SEARCHABLE, TURNS)]
        self.train, self.validation = trajectories[-TRAIN_TRAJECTORIES:], trajectories[:-TRAIN_TRAJECTORIES]

    def prompt(self, mix):
        return SEED_PROMPT.union(*(self._edits[edit] for edit in mix))

    async def measure(self, step, rollouts):
        results = []
        for rollout in rollouts:
            scores, self._critiques[rollout] = self._world.evaluate(
                self.prompt(rollout.candidate), [int(sample) for sample in rollout.samples]
            )
            results.append((100 * scores).tolist())
        return results

    async def propose(self, step, state, shown, room):
        critiques = [critique for rollout in shown for critique in self._critiques[rollout]]
        # Like the real agent, the proposer sees the edits that are kept or under test.
        alive, options = {effect.id for effect in state.effects if effect.state != "dropped"}, []
        calls = 0
        # A proposal holds two rules at most.
        while calls < room and len(options) + self._split < room:
            calls += 1
            before = self.prompt(alive)
            # A lost rule is ignored: the seed has none to lose, and every other is under test already.
            added = self._world.propose(before, critiques) - before
            parts = [frozenset([str(rule)]) for rule in self._rng.permutation(sorted(added))]
            for rules in parts if self._split else [added]:
                if rules not in self._edits.values():
                    options.append(EditRef(f"e{len(self._edits)}", RULE_CHARS * len(rules), blocks=rules))
                    self._edits[options[-1].id] = rules
                    alive.add(options[-1].id)
        return Proposals(tuple(options), cost=calls * PROPOSAL_COST)


def search_with_autoprompt(world, budget, *, split=False):
    problem = WorldProblem(world, split)
    state = asyncio.run(run_search(problem, (), MixedEdits(budget, Search().rounds, world.seed)))
    if world.spent > budget:
        raise RuntimeError(f"The search spent {world.spent} evaluations of {budget}.")
    return problem.prompt(state.best)


class WorldAdapter(gepa.GEPAAdapter):
    def __init__(self, world):
        self._world = world

    def evaluate(self, batch, candidate, capture_traces=False):
        scores, critiques = self._world.evaluate(_rules(candidate), batch)
        return gepa.EvaluationBatch(critiques, scores.tolist(), critiques if capture_traces else None)

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        return {"p": [{"critique": critique} for critique in eval_batch.trajectories]}

    def propose_new_texts(self, candidate, reflective_dataset, components_to_update):
        critiques = [record["critique"] for record in reflective_dataset["p"]]
        return {"p": " ".join(sorted(self._world.propose(_rules(candidate), critiques)))}


def search_with_gepa(world, budget, *, validation, minibatch):
    """GEPA checks its budget between steps, so it may spend a little more."""
    result = gepa.optimize(
        seed_candidate={"p": ""},
        valset=list(range(validation)),
        trainset=list(range(validation, SEARCHABLE)),
        adapter=WorldAdapter(world),
        reflection_minibatch_size=minibatch,
        stop_callbacks=lambda state: world.spent >= budget,
        logger=SimpleNamespace(log=lambda message: None),
        seed=world.seed,
    )
    if not world.proposals:
        raise RuntimeError("GEPA made no proposal. It only logs its proposer's errors, so look there.")
    return _rules(result.best_candidate)


def _rules(candidate):
    return frozenset(candidate["p"].split())
