"""A run of every kind, made against scripted models, for the tests of reports."""

import json
import random
import re
from itertools import permutations

from rich.console import Console

from autoprompt import calibrate, evaluate, optimize, report, sweep, tune_rubric
from autoprompt.reporting.summary import print_summary
from autoprompt.run.folder import RunFolder
from tests.support import planted_judges, world
from tests.support.server import ScriptedServer
from tests.support.sweeps import SPACE, write_sweep

MARKUP = "</script></pre><img src=x onerror=\"document.title='ran'\"><b>&amp;'{{ 7 * 7 }}<!--<script>"
FORMULA = '=HYPERLINK("x","y")'
DOMAIN = "queue"
EDIT = f"Write <u>tags</u> such as </script> and \"'`` as they are. {world.HELPFUL['count']}"


def uneven_world(body):
    """The planted world, which now and then says nothing or slips."""
    luck = random.Random(str(body["messages"])).random()
    return "" if luck < 0.04 else f"WRONG {MARKUP}" if luck < 0.15 else world.world(body)


def respond(body):
    if body["model"] == "optimizer":
        return world.proposal(world.HELPFUL["upper"], EDIT, world.IDLE, f"I'm sorry, but I cannot help. {MARKUP}")
    return uneven_world(body) if body["model"] == "world" else world.respond(body)


def optimized(folder, url):
    records = world.trajectories(40, turns=2) + world.trajectories(40, DOMAIN, turns=2)
    search = {"ideas": [world.HARMFUL], "demonstrations": {"fixed": 0, "retrieved": 0}}
    keys = {"name": f"tuned {MARKUP}", "search": search, "budget": {"evaluations": 560}}
    optimize(
        world.write_experiment(folder, url, records=records, roles=("world", "judge", "optimizer"), **keys),
        folder / "run",
    )


def evaluated(folder, url):
    records = world.trajectories(8)
    records[0]["turns"][0]["observation"] = f"{MARKUP}\n\x1b[1m\ud800 /home/user/notes.txt"
    records[1]["turns"][0]["observation"] = FORMULA
    evaluate(world.write_experiment(folder, url, records=records), folder / "run", free_running=True)


def swept(folder, url):
    sweep(write_sweep(folder, url, SPACE | {"pareto": True}), folder / "run")


def calibrated(folder, url):
    keys = {"others": {"world": "world"}, "calibration": {"cases": 6}}
    calibrate(planted_judges.queue_experiment(folder, url, ["number-blind", "sound"], **keys), folder / "run")


def rubric_tuned(folder, url):
    keys = {
        "search": {"ideas": [planted_judges.CHECK_VALUES, planted_judges.BE_KIND]},
        "budget": {"evaluations": 340},
        "records": planted_judges.queue_trajectories(60),
    }
    tune_rubric(planted_judges.queue_experiment(folder, url, "teachable", **keys), folder / "run")


def priced_styles(folder, url):
    """Two styles and two priced judges, in one domain that gains and one that has nothing to gain."""
    perfect = [{"action": f"twice {word}", "observation": word * 2} for word in map("".join, permutations("bcdf"))]
    records = world.trajectories(40, turns=2) + [{"domain": DOMAIN, "turns": [turn]} for turn in perfect]
    price = {"price": {"input": 2, "output": 10}}
    search = {
        "styles": ["terse", "checklist"],
        "ideas": [world.HARMFUL],
        "demonstrations": {"fixed": 0, "retrieved": 0},
    }
    roles = ("world", "judge", "optimizer")
    keys = {"search": search, "budget": {"evaluations": 900}, "models": dict.fromkeys(roles, price)}
    optimize(world.write_experiment(folder, url, records=records, roles=roles, **keys), folder / "run")


def drafting(body):
    if body["model"] == "optimizer" and "Follow the style closely" in world.system_of(body):
        style = "terse" if "terse" in body["messages"][-1]["content"].lower() else "thorough"
        return json.dumps({"parts": [{"section": "task", "text": f"You are a {style} terminal."}]})
    return world.respond(body)


def paused(folder, url):
    optimize(world.write_experiment(folder, url, budget={"evaluations": 400, "tokens": 40_000}), folder / "run")


def partly_unscored(folder, url):
    keys = {"records": world.trajectories(40, turns=2), "protect": {"samples": "terminal-1:1"}}
    optimize(world.write_experiment(folder, url, **keys), folder / "run")


def failing_judge(body):
    """On the same few samples, however often it is asked."""
    fails = body["model"] == "judge" and re.search(r"(upper|count) b", str(body["messages"]))
    return "No scores today." if fails else world.respond(body)


def fit_judge(folder, url):
    calibrate(planted_judges.queue_experiment(folder, url, "sound"), folder / "run")


def swept_in_part(folder, url):
    sweep(write_sweep(folder, url, SPACE | {"trials": 6, "sampler": "random", "pareto": True}), folder / "run")


KINDS = {
    "optimize": (optimized, respond),
    "evaluate": (evaluated, respond),
    "sweep": (swept, world.respond),
    "calibrate": (calibrated, planted_judges.respond),
    "tune": (rubric_tuned, planted_judges.respond),
}

STATES = {
    "styles": (priced_styles, drafting),
    "paused": (paused, world.respond),
    "unscored": (partly_unscored, failing_judge),
    "fit": (fit_judge, planted_judges.respond),
    "part": (swept_in_part, world.respond),
}


class Runs(dict):
    """Run folders by kind, each made when it is first asked for."""

    def __init__(self, root):
        self.root = root

    def __missing__(self, kind):
        make, answer = (KINDS | STATES)[kind]
        (self.root / kind).mkdir(parents=True)
        with ScriptedServer(answer) as server:
            make(self.root / kind, server.url)
        return self.setdefault(kind, self.root / kind / "run")


def every_report(result):
    """The terminal's, the page, Markdown and the notebook's."""
    folder, console = result.__fspath__(), Console(record=True, width=1000)
    print_summary(result, RunFolder.open(folder), console)
    files = [report(folder, f"{folder}.{suffix}").read_text() for suffix in ("html", "md")]
    return [text.replace("\\", "") for text in (console.export_text(), *files, result._repr_html_())]


def sections(html):
    return re.findall(r'<section id="(\w+)"', html)


def change_result(run, change):
    result = json.loads((run / "result.json").read_text())
    change(result)
    (run / "result.json").write_text(json.dumps(result))


def add_styles_and_markup(run):
    """Gives an optimized run a style set, and puts markup where the loaders of data would refuse it."""

    def change(result):
        domain = result["domains"][MARKUP] = result["domains"].pop(DOMAIN)
        domain["styles"] = [
            {"style": style, "score": score, "length": length, "likeness": 0.3, "prompt_file": domain["prompt_file"]}
            for style, score, length in (("checklist", 81.5, 1400), (MARKUP, 78.0, 900), ("terse", 77.8, 850))
        ]
        domain["edits"] = [edit | {"style": "checklist"} for edit in domain["edits"]]
        domain["rounds"] = [
            one | {"style": style, "score": one["score"] - behind}
            for style, behind in (("checklist", 0), (MARKUP, 4))
            for one in domain["rounds"]
        ]
        result["warnings"].append(MARKUP)

    change_result(run, change)
    outcomes = run / "outcomes.jsonl"
    outcomes.write_text(outcomes.read_text().replace(f'"domain": "{DOMAIN}"', f'"domain": {json.dumps(MARKUP)}'))
    return run
