"""A scripted task whose one rule wins every search, and on the test gains whatever is planted there."""

import random
import threading
from collections import Counter

RULE = "Check the figure before you answer."


class PlantedModel:
    """It answers with its own score. Under the rule, a test row's is 50 + `gain(domain, row)` + fresh noise.

    Neighbouring rows get opposite noise, so that every pass measures the planted gain and differs only in spread.
    """

    def __init__(self, gain, noise=0.0, wins_search=True):
        self.gain, self.noise, self.wins_search = gain, noise, wins_search
        self.calls, self.lock = Counter(), threading.Lock()

    def __call__(self, messages):
        split, domain, row, turn = messages[-1]["content"].split()
        tuned = RULE in messages[0]["content"]
        with self.lock:
            self.calls[key := (split, tuned, messages[-1]["content"])] += 1
            luck = random.Random(f"{domain} {int(row) // 2} {turn} {self.calls[key]}")
        noise = luck.uniform(-self.noise, self.noise) * (-1) ** int(row)
        if not tuned:
            return "50"
        if split != "test":
            return "80" if self.wins_search else "20"
        return str(round(50 + self.gain(domain, int(row)) + noise))

    def test_calls(self):
        """How often each test input was sent, by whether the prompt had the rule."""
        return {(tuned, text): count for (split, tuned, text), count in self.calls.items() if split == "test"}

    def spent_on(self, *splits):
        return sum(count for (split, *_), count in self.calls.items() if split in splits)


def steady(points):
    return lambda domain, row: points


def uneven(points, spread=20):
    """The mean over an even number of rows is `points`, and no repeat averages the spread away."""
    return lambda domain, row: points + (spread if row % 2 else -spread)


def score(sample, prediction):
    return float(prediction) / 100


def experiment(model, *, test_rows=30, turns=1, domains=("custom",), evaluations=600, **keys):
    """A test row is a group of `turns` inputs."""

    def rows(split, count, turns=1):
        return [
            {
                "domain": name,
                "group": f"{split} {name} {n}",
                "turns": [{"action": f"{split} {name} {n} {turn}", "observation": f"Figure {split} {n} {turn}"}],
            }
            for name in domains
            for n in range(count)
            for turn in range(turns)
        ]

    data = {"train": rows("train", 6), "validation": rows("validation", 30), "test": rows("test", test_rows, turns)}
    return {
        "data": data,
        "kind": "task",
        "prompt": "Give a figure.",
        "metric": score,
        "models": {"world": model},
        "search": {"ideas": [RULE], "notes": False, "demonstrations": {"fixed": 0, "retrieved": 0}},
        "budget": {"evaluations": evaluations},
        "tracking": {"mlflow": False},
    } | keys
