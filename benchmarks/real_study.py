"""The seed, pasted examples, GEPA, MIPROv2 and AutoPrompt, on an experiment's own models and one sealed test.

    python -m benchmarks.real_study benchmarks/real/mcp.yaml runs/mcp

Each method searches on train and validation, and gives a prompt. Each prompt is then evaluated on the same test
samples, and compared with the seed. The same command resumes, and with `--replay` it calls no model.
"""

import argparse
import asyncio
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import autoprompt
from autoprompt.reporting.formats import points, span
from autoprompt.run.budget import sealed_samples
from autoprompt.run.loading import load_inputs
from autoprompt.run.manifest import Manifest
from autoprompt.run.session import RunOptions, open_session
from benchmarks.real_peers import Bench, as_template, pasted_examples, run_gepa, run_mipro

NAMES = {
    "seed": "The seed",
    "examples": "Pasted examples",
    "gepa": "GEPA",
    "mipro": "MIPROv2",
    "half": "AutoPrompt, half the budget",
    "whole": "AutoPrompt",
}


@dataclass(frozen=True)
class Found:
    """A method's prompt, and what its search cost."""

    template: str
    evaluations: int = 0
    optimizer_calls: int = 0
    uncached_tokens: int = 0
    """Of the world model's prompts."""


class Study:
    def __init__(self, path, out, budget, test_samples, replay):
        self.experiment = autoprompt.load_experiment(path)
        self.out, self.budget, self.test_samples, self.replay = out, budget, test_samples, replay
        self.inputs = load_inputs(self.experiment)
        (self.domain,) = self.inputs.domains

    def search(self, method):
        if method == "seed":
            return Found(self.domain.seed.template.source)
        if method == "examples":
            return Found(as_template(self.domain, pasted_examples(self.domain)).source)
        if method in ("half", "whole"):
            return self._optimize(method, self.budget // 2 if method == "half" else self.budget)
        return asyncio.run(self._run_peer(method, run_gepa if method == "gepa" else run_mipro))

    def test(self, method, found):
        file = self.out / method / "prompt.md.j2"
        if not self.replay:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(found.template, "utf-8")
            file.with_name("search.json").write_text(json.dumps(asdict(found) | {"template": file.name}, indent=2))
        elif file.read_text("utf-8") != found.template:
            raise SystemExit(f"The replay of {method} found another prompt than {file}.")
        experiment = self._changed(prompt=None, template=file)
        options = {"split": "test", "limit": self.test_samples, "replay": self.replay, "progress": True}
        return autoprompt.evaluate(experiment, self.out / method / "test", **options)

    def _changed(self, **keys):
        return {key: getattr(self.experiment, key) for key in self.experiment.model_fields_set} | keys

    def _optimize(self, method, evaluations):
        # One pass of its own test is set aside, and never run.
        reserved = 2 * len(sealed_samples(self.experiment, self.domain))
        experiment = self._changed(budget={"evaluations": evaluations + reserved}, test={"passes": 1, "share": 0.9})
        run = self.out / method / "search"
        result = autoprompt.optimize(experiment, run, test=False, replay=self.replay, progress=True)
        if result.status != "complete":
            raise SystemExit(f"The search in {run} is {result.status}: {result.message}")
        template = (run / result.domains[self.domain.name].prompt_file).read_text("utf-8")
        return _found(template, result.search_usage.evaluations, result.search_usage)

    async def _run_peer(self, method, peer):
        manifest = Manifest.of(self.experiment, method, self.inputs.hashes)
        options = RunOptions(self.out / method / "search", replay=self.replay)
        async with open_session(self.experiment, manifest, options) as session:
            bench = Bench(session, self.domain, self.budget)
            text = await asyncio.to_thread(peer, bench)
            bench.check()
            return _found(as_template(self.domain, text).source, bench.spent, session.gateway.usage())


def _found(template, evaluations, usage):
    world, optimizer = usage.roles["world"], usage.roles.get("optimizer")
    return Found(template, evaluations, optimizer.calls if optimizer else 0, world.prompt_tokens - world.cached_tokens)


def row(method, found, tested, against_seed):
    gain = "" if method == "seed" else f"{points(against_seed.gain, '+')} ({span(against_seed.gain_interval, '+')})"
    request = int(autoprompt.load_table(tested)["prompt_tokens"].mean())
    counts = (found.evaluations, found.optimizer_calls, found.uncached_tokens, request)
    return f"| {NAMES[method]} | {points(tested.score)} | {gain} | {' | '.join(f'{count:,}' for count in counts)} |"


def main(arguments):
    study = Study(arguments.experiment, arguments.out, arguments.evaluations, arguments.test_samples, arguments.replay)
    found = {method: study.search(method) for method in dict.fromkeys(["seed", *arguments.methods])}
    if arguments.no_test:
        return
    tested = {method: study.test(method, own) for method, own in found.items()}
    seed = tested["seed"].domains[study.domain.name]
    print(f"{study.domain.name}: {seed.samples} test samples of {seed.trajectories} trajectories\n")
    print("| | Score | Gain | Evaluations | Optimizer calls | Uncached tokens | Tokens a request |")
    print("|---" * 7 + "|")
    for method, result in tested.items():
        print(row(method, found[method], result, autoprompt.compare(tested["seed"], result)))
    peers = [method for method in tested if method in ("examples", "gepa", "mipro")]
    best = max(peers, key=lambda method: tested[method].score, default=None)
    for method in ("half", "whole"):
        if best and method in tested:
            lead = autoprompt.compare(tested[best], tested[method])
            print(f"\n{NAMES[method]} against {NAMES[best]}: {points(lead.gain, '+')}", end=" ")
            print(f"({span(lead.gain_interval, '+')}), {lead.verdict}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("experiment", type=Path, help="of one domain, with a seed that has no slots")
    parser.add_argument("out", type=Path)
    parser.add_argument("--evaluations", type=int, default=200, help="of each search")
    parser.add_argument("--test-samples", type=int, default=72, help="spread over the test's trajectories")
    parser.add_argument("--methods", nargs="+", choices=NAMES, default=list(NAMES))
    parser.add_argument("--no-test", action="store_true", help="only search, and leave the test sealed")
    parser.add_argument("--replay", action="store_true")
    main(parser.parse_args())
