"""A sweep over the planted world: two rules help, one ruins everything, and padding only costs tokens."""

from tests.support.world import HARMFUL, HELPFUL, trajectories, write_experiment

TEMPLATE = f"""You are a terminal. {{{{ rule }}}}
{{# section: counting #}}
{HELPFUL["count"]}
{{# section: padding #}}
{"Take your time over every answer. " * 10}
"""
SPACE = {"variables": {"rule": ["", HELPFUL["upper"], HARMFUL]}, "sections": ["counting", "padding"]}
BEST = {"sections.counting": True, "sections.padding": False, "variables.rule": HELPFUL["upper"]}


def write_sweep(folder, url, sweep=SPACE, **keys):
    folder.mkdir(exist_ok=True)
    (folder / "seed.md.j2").write_text(TEMPLATE)
    defaults = {"template": "seed.md.j2", "variables": {"rule": ""}, "search": {}, "budget": {"evaluations": 1000}}
    defaults |= {"objective": "rules", "records": trajectories(turns=2)}
    return write_experiment(folder, url, sweep=sweep, **defaults | keys)


def essence(result):
    """All but what a server happened to have in its cache."""
    found = result.model_dump(exclude={"usage", "search_usage"})
    return found, result.usage.evaluations, result.usage.calls, result.usage.tokens
