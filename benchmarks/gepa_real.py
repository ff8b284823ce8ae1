"""GEPA on an experiment's own models, data and budget, judged on the same sealed test as our run of it.

    autoprompt demo --out runs/demo
    python benchmarks/gepa_real.py experiments/demo/experiment.yaml runs/demo runs/gepa

GEPA keeps its own reflection prompt and defaults. Its feedback is the real output and the search objective's critique,
and it validates on 30 samples. The counts are of each side's search, since both face the same test.
"""

import argparse
import asyncio
from dataclasses import replace
from pathlib import Path

import gepa

from autoprompt import load_experiment, load_result
from autoprompt.data.trajectory import by_unit
from autoprompt.models.batch import run_all
from autoprompt.models.calls import Message, Request
from autoprompt.optimize.budget import plan_budget
from autoprompt.prompts.excerpts import clip
from autoprompt.prompts.parsing import parse_template
from autoprompt.prompts.template import Block
from autoprompt.reporting.formats import points, span
from autoprompt.run.budget import sealed_samples
from autoprompt.run.final_test import final_test
from autoprompt.run.loading import load_inputs
from autoprompt.run.manifest import Manifest
from autoprompt.run.passes import Finalist
from autoprompt.run.session import RunOptions, open_session
from autoprompt.scoring.evaluator import Job

VALIDATION = 30
REFLECTION_TOKENS = 400
"""GEPA's reflection writes a whole prompt, so it needs more room than one rule does."""


def as_prompt(domain, text):
    """GEPA edits the seed with its state filled in. The empty slot keeps the state out of the first turn too."""
    blocks = (*parse_template(text, jinja=False).blocks, Block("state", "task", "{{ initial_state[:0] }}", ""))
    return domain.prompt(replace(domain.seed.template, blocks=blocks))


class Adapter(gepa.GEPAAdapter):
    """GEPA is synchronous, so it runs in a thread and calls back into the session's loop."""

    def __init__(self, session, domain, loop):
        experiment = session.experiment
        self.domain, self.loop, self.spent, self.proposals = domain, loop, 0, 0
        self.evaluator = session.evaluator(domain, experiment.search.objective)
        spec = experiment.models.optimizer.model_copy(update={"max_tokens": REFLECTION_TOKENS})
        self.optimizer = session.gateway.model(spec, "optimizer")

    def wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def evaluate(self, batch, candidate, capture_traces=False):
        self.spent += len(batch)
        jobs = [Job(as_prompt(self.domain, candidate["prompt"]), sample) for sample in batch]
        outcomes = self.wait(run_all(jobs, self.evaluator.evaluate, limit=2 * self.evaluator.world.spec.concurrency))
        traces = list(zip(batch, outcomes, strict=True)) if capture_traces else None
        return gepa.EvaluationBatch(outcomes, [outcome.score / 100 for outcome in outcomes], traces)

    def make_reflective_dataset(self, candidate, batch, parts):
        def record(sample, outcome):
            history = "\n".join(turn.observation for turn in sample.history)
            return {
                "Inputs": f"{clip(history, 400)}\n{sample.action}",
                "Generated Outputs": clip(outcome.prediction, 400),
                "Feedback": f"The real output was:\n{sample.observation}\n{outcome.cause or outcome.critique}",
            }

        return {"prompt": [record(*trace) for trace in batch.trajectories]}

    def reflect(self, prompt):
        reply = self.wait(self.optimizer.complete(Request((Message("user", prompt),), repeat=self.proposals)))
        self.proposals += 1
        return reply.text


class Silent:
    def log(self, message): ...


def search(adapter, experiment, budget):
    domain = adapter.domain
    train = [sample for group in by_unit(domain.splits.train, experiment.search.max_turns) for sample in group]
    seed = domain.seed.system(train[0])
    if any(as_prompt(domain, seed).messages(sample) != domain.seed.messages(sample) for sample in train):
        raise SystemExit("GEPA would not start from our seed: this needs a prompt that is the same for every sample.")
    result = gepa.optimize(
        seed_candidate={"prompt": seed},
        trainset=train,
        valset=domain.choose_samples("validation", VALIDATION, experiment.seed),
        adapter=adapter,
        reflection_lm=adapter.reflect,
        seed=experiment.seed,
        logger=Silent(),
        stop_callbacks=lambda state: adapter.spent >= budget,
    )
    if not adapter.proposals:
        raise SystemExit("GEPA proposed nothing. It only logs a proposer's errors, so check models.optimizer.")
    return result.best_candidate["prompt"]


def row(name, domain, evaluations, usage):
    uncached = usage.prompt_tokens - usage.cached_tokens
    figures = (points(domain.baseline), points(domain.score), points(domain.gain, "+"), span(domain.gain_interval, "+"))
    counts = (f"{count:,}" for count in (evaluations, usage.calls, uncached, usage.completion_tokens))
    return f"| {' | '.join((name, *figures, str(domain.verdict), *counts))} |"


async def main(path, ours, out):
    experiment = load_experiment(path)
    inputs = load_inputs(experiment)
    (domain,), plan = inputs.domains, plan_budget(experiment, inputs.domains)
    manifest = Manifest.of(experiment, "gepa", inputs.hashes)
    async with open_session(experiment, manifest, RunOptions(out, progress=True)) as session:
        adapter = Adapter(session, domain, asyncio.get_running_loop())
        best = await asyncio.to_thread(search, adapter, experiment, plan.search)
        spent = session.gateway.usage()
    async with open_session(experiment, manifest, RunOptions(out / "test", reuse=[ours])) as session:
        samples = tuple(sample.id for sample in sealed_samples(experiment, domain))
        tested = await final_test(session, [Finalist(domain, as_prompt(domain, best), samples)])
    print(f"GEPA's prompt, after {adapter.proposals} proposals:\n{best}\n")
    print("| | Seed | Best | Gain | Interval | Verdict | Evaluations | Calls | Uncached prompt tokens | Written |")
    result = load_result(ours)
    own = result.domains[domain.name]
    print(row("AutoPrompt", own, result.search_usage.evaluations, result.search_usage))
    print(row("GEPA", tested.domains[domain.name], adapter.spent, spent))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("experiment", "ours", "out"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    asyncio.run(main(arguments.experiment, arguments.ours, arguments.out))
