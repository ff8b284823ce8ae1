"""AutoPrompt and three peers, wired to a realistic world. They share one proposer, and all pay for a final test."""

import re
import zlib
from collections import Counter
from functools import partial
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import gepa

import autoprompt

READS = 16
"""The proposer reads this many of the worst cases."""
SEED_PROMPT = "You are the environment. Answer inside <predicted_observation></predicted_observation> tags."


class AsText:
    """A world behind the public API, so that AutoPrompt sees what a user's run sees: text and scores."""

    def __init__(self, world):
        self.world, self._rules, self._asked = world, {}, Counter()
        self._words = [world.worded(topic) for topic in range(len(world.topics))]

    def experiment(self, evaluations):
        async def reply(messages):  # with no threads, the repeats of a request arrive in order
            return self.reply(messages)

        splits = {name: getattr(self.world, name) for name in ("train", "validation", "test")}
        return {
            "data": {name: [self._trajectory(turns) for turns in split] for name, split in splits.items()},
            "prompt": SEED_PROMPT,
            "models": {"world": reply},
            "metric": metric,
            "search": {"proposer": lambda briefing: self.propose(briefing), "notes": False},
            "budget": {"evaluations": evaluations},
            "tracking": {"mlflow": False},
            "seed": self.world.seed,
        }

    def rules_in(self, text):
        return frozenset(self._rules[code] for code in re.findall(r"custom (\w{8}):", text))

    def reply(self, messages):
        turn = int(re.findall(r"row#(\d+)", messages[-1]["content"])[-1])
        prompt = self.rules_in(messages[0]["content"] + messages[-1]["content"])
        # The noise follows from the request, so that the order in which calls arrive changes nothing.
        request = f"{sorted(prompt)} {turn}"
        self._asked[request] += 1
        noise = self.world.stream(f"{request} {self._asked[request]}")
        (score,), (critique,) = self.world.evaluate(prompt, [turn], noise)
        return f"<predicted_observation>{score} {critique}</predicted_observation>"

    def _trajectory(self, turns):
        return {"domain": "custom", "turns": [{"action": self._action(n), "observation": f"real {n}"} for n in turns]}

    def _action(self, turn):
        return " ".join([f"row#{turn}", *(f"<w{topic}>" for topic, worded in enumerate(self._words) if worded[turn])])

    def propose(self, briefing):
        world, critiques = self.world, [case.critique for case in briefing.cases[:READS]]
        tried = {rule: edit for edit in briefing.tried for rule in self.rules_in(edit.text)}
        known = {rule for rule, edit in tried.items() if edit.state != "dropped"}
        edits = {}
        for _ in range(briefing.room):
            rule = world.write_rule(known, critiques)
            slot = world.slot(rule)
            if slot not in edits:
                known.add(rule)
                earlier = next((edit.id for other, edit in tried.items() if world.slot(other) == slot), None)
                edits[slot] = self._edit(rule, earlier)
        return list(edits.values())

    def _edit(self, rule, replaces):
        """Its text gives away nothing but its length."""
        code, rng = f"{zlib.crc32(rule.encode()):08x}", self.world.stream("text" + rule)
        self._rules[code] = rule
        sort, topic, _ = rule.split(".")
        words, when = (140, ()) if sort == "rewrite" else (18, (f"<w{topic}>",))
        filler = " ".join("".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(words))
        return autoprompt.Edit(f"Follow custom {code}: {filler}.", when=when, replaces=replaces)


def metric(sample, prediction):
    score, _, critique = prediction.partition(" ")
    return float(score), critique


def with_autoprompt(world, evaluations):
    """The best prompt, and what the run says of it."""
    text = AsText(world)
    with TemporaryDirectory() as out:
        found = autoprompt.optimize(text.experiment(evaluations) | {"recommend": "likely"}, out).domains["custom"]
    if not world.proposals or world.spent > evaluations:
        raise RuntimeError(f"The run made {world.proposals} proposals, and spent {world.spent} of {evaluations}.")
    return text.rules_in(found.prompt), found


def revise(world, prompt, critiques, rules):
    for _ in range(rules):
        new = world.write_rule(prompt, critiques)
        prompt = frozenset(rule for rule in prompt if world.slot(rule) != world.slot(new)) | {new}
    return prompt


class GepaAdapter(gepa.GEPAAdapter):
    def __init__(self, world, rules):
        self._world, self._rules = world, rules

    def evaluate(self, batch, candidate, capture_traces=False):
        scores, critiques = self._world.evaluate(frozenset(candidate["p"].split()), batch)
        return gepa.EvaluationBatch(critiques, scores.tolist(), critiques if capture_traces else None)

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        return {"p": [{"critique": critique} for critique in eval_batch.trajectories]}

    def propose_new_texts(self, candidate, reflective_dataset, components_to_update):
        critiques = [record["critique"] for record in reflective_dataset["p"]]
        return {"p": " ".join(sorted(revise(self._world, frozenset(candidate["p"].split()), critiques, self._rules)))}


def with_gepa(world, evaluations, *, validation, minibatch, rules):
    """It sets aside one pass of the test, and checks its budget between steps, so it may spend a little more."""
    turns = [turn for trajectory in world.validation + world.train for turn in trajectory]
    validation = min(validation, 2 * len(turns) // 3)
    result = gepa.optimize(
        seed_candidate={"p": ""},
        valset=turns[:validation],
        trainset=turns[validation:],
        adapter=GepaAdapter(world, rules),
        reflection_minibatch_size=minibatch,
        stop_callbacks=lambda state: world.spent >= evaluations - 2 * sum(map(len, world.test)),
        logger=SimpleNamespace(log=lambda message: None),
        seed=world.seed,
    )
    if not world.proposals:
        raise RuntimeError("GEPA made no proposal. It only logs its proposer's errors, so look there.")
    return frozenset(result.best_candidate["p"].split()), None


def untested(world, evaluations):
    """No search: read 48 train turns once, and keep the proposer's first five rules."""
    scores, critiques = world.evaluate(frozenset(), [turn for trajectory in world.train for turn in trajectory][:48])
    return revise(world, frozenset(), [critiques[worst] for worst in scores.argsort()[:READS]], 5), None


PEERS = {
    "GEPA, one rule": partial(with_gepa, validation=30, minibatch=3, rules=1),
    "GEPA, three rules": partial(with_gepa, validation=60, minibatch=8, rules=3),
    "Five rules, untested": untested,
}
