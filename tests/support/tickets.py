"""A routing task with a scripted model, which knows a team only once the prompt holds that team's rule."""

import random

import autoprompt

SEED = "You route tickets. Reply with billing, shipping or account."
WORDS = {"billing": "invoice", "shipping": "parcel", "account": "password"}
RULES = {team: f"A ticket about a {word} goes to {team}." for team, word in WORDS.items()}


def rows(count=120):
    rng = random.Random(0)
    teams = rng.choices(list(WORDS), weights=(3, 3, 2), k=count)
    return [{"input": f"Ticket {n}: help with my {WORDS[team]}", "output": team} for n, team in enumerate(teams)]


def reply(messages):
    system = messages[0]["content"] if messages[0]["role"] == "system" else ""
    team = next(team for team, word in WORDS.items() if word in messages[-1]["content"])
    return team if RULES[team] in system or f"Output: {team}" in system else "billing"


def propose(briefing):
    missed = dict.fromkeys(case.sample.expected for case in briefing.cases if case.score < 100)
    return [autoprompt.Edit(RULES[team], when=WORDS[team]) for team in missed]


class Recorder:
    """The scripted model, keeping what it was sent."""

    def __init__(self, answer=reply):
        self.answer, self.requests = answer, []

    def __call__(self, messages):
        self.requests.append(messages)
        return self.answer(messages)


def experiment(world=reply, **keys):
    search = {"proposer": propose, "notes": False} | keys.pop("search", {})
    models = {"world": world} | keys.pop("models", {})
    own = {"data": rows(), "kind": "task", "prompt": SEED, "metric": "exact_match", "models": models, "search": search}
    return own | {"budget": {"evaluations": 400}, "tracking": {"mlflow": False}} | keys
