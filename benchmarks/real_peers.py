"""The peers of `real_study`. Each gives a system prompt, and calls its models through the gateway."""

import asyncio
import contextlib
import io
import logging
from dataclasses import replace

from autoprompt.data.trajectory import by_unit
from autoprompt.errors import RunError
from autoprompt.models.batch import run_all
from autoprompt.models.calls import Message, Request
from autoprompt.notes.forms import group_by_kind
from autoprompt.prompts.parsing import literal_template
from autoprompt.scoring.evaluator import Job
from autoprompt.scoring.outcome import Outcome

VALIDATION_SHARE = 1 / 8
"""Of the budget, the size of a peer's validation set. Both peers pay for all of it with each promising prompt."""
LABELED_DEMOS = 16
"""MIPROv2's default is 4, which is too few to show a dozen tools."""
CANDIDATES, MINIBATCH, FULL_EVERY = 6, 10, 5


def as_template(domain, text):
    return replace(literal_template(text), plain_turns=domain.seed.template.plain_turns)


def with_examples(instructions, pairs):
    shown = [f"user\n{action}\nassistant\n{observation}" for action, observation in pairs]
    return "\n\n".join([instructions, "Examples from this environment:", *shown]) if shown else instructions


def seed_text(domain):
    if (text := domain.system_text(domain.seed.template)) is None:
        raise SystemExit("The peers tune one text, so the seed must be the same for every sample. Remove its slots.")
    return text


def pasted_examples(domain):
    """The first real success and the first real error of each kind of action in train."""
    pairs = []
    for kind in group_by_kind(domain.splits.train):
        for is_error in (False, True):
            samples = [own[0] for form, own in kind.forms.items() if (form.outcome == "error") == is_error]
            pairs += [(sample.action, sample.observation) for sample in samples[:1]]
    return with_examples(seed_text(domain), pairs)


class Bench:
    """The peers are synchronous, so they run in a thread and call back into the session's loop."""

    def __init__(self, session, domain, budget):
        experiment = session.experiment
        self.domain, self.budget, self.seed = domain, budget, experiment.seed
        self.train = [sample for own in by_unit(domain.splits.train, experiment.search.max_turns) for sample in own]
        self.validation = domain.choose_samples("validation", round(VALIDATION_SHARE * budget), experiment.seed)
        self.spent = self.asked = 0
        self._loop = asyncio.get_running_loop()
        self._evaluator = session.evaluator(domain, experiment.search.objective)
        self._optimizer = session.gateway.model(experiment.models.optimizer, "optimizer")
        self._journal = session.journal
        self._error = None

    def evaluate(self, text, samples):
        self.spent += len(samples)
        prompt = self.domain.prompt(as_template(self.domain, text))
        jobs = [Job(prompt, sample) for sample in samples]
        return self._wait(self._recorded(f"peer/{self.spent:05}", jobs))

    def ask(self, messages):
        self.asked += 1
        return self._wait(self._optimizer.complete(Request(tuple(messages), repeat=self.asked))).text

    def check(self):
        """Both peers log an error and go on, which would pass for a search that found nothing."""
        if self._error or not self.asked:
            raise SystemExit(f"The peer's search was broken: {self._error or 'it asked its optimizer nothing'}")

    async def _recorded(self, step, jobs):
        """The journal keeps the scores, so that the peer takes the same path under a later rule score."""

        async def evaluate():
            outcomes = await run_all(jobs, self._evaluator.evaluate, limit=self._evaluator.world.spec.concurrency)
            if cause := next((each.cause for each in outcomes if each.score is None), None):
                raise RunError(cause)
            return [each.model_dump(mode="json", exclude_defaults=True) for each in outcomes]

        plan = [[job.prompt.template.hash, job.sample.id] for job in jobs]
        if self._journal.plan(step) not in (None, plan):
            raise RunError(f"The peer has left its recorded path at {step}.")
        return [Outcome(**fields) for fields in await self._journal.once(step, plan, evaluate)]

    def _wait(self, work):
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except Exception as error:
            self._error = self._error or error
            raise


def history_of(sample):
    turns = [f"Action: {turn.action}\nObservation: {turn.observation}" for turn in sample.history]
    return "\n".join([f"Initial state: {sample.trajectory.initial_state}", *turns])


def run_gepa(bench):
    """With its own reflection prompt and defaults. Its feedback is the real observation and the critique."""
    import gepa

    class Adapter(gepa.GEPAAdapter):
        def evaluate(self, batch, candidate, capture_traces=False):
            outcomes = bench.evaluate(candidate["prompt"], batch)
            traces = list(zip(batch, outcomes, strict=True)) if capture_traces else None
            return gepa.EvaluationBatch(outcomes, [(outcome.score or 0) / 100 for outcome in outcomes], traces)

        def make_reflective_dataset(self, candidate, batch, parts):
            records = [
                {
                    "Inputs": f"{history_of(sample)}\nAction: {sample.action}",
                    "Generated Outputs": outcome.prediction,
                    "Feedback": f"The real output was:\n{sample.observation}\n{outcome.cause or outcome.critique}",
                }
                for sample, outcome in batch.trajectories
            ]
            return {"prompt": records}

    class Silent:
        def log(self, message): ...

    result = gepa.optimize(
        seed_candidate={"prompt": seed_text(bench.domain)},
        trainset=bench.train,
        valset=bench.validation,
        adapter=Adapter(),
        reflection_lm=lambda prompt: bench.ask([Message("user", prompt)]),
        seed=bench.seed,
        logger=Silent(),
        stop_callbacks=lambda state: bench.spent >= bench.budget,
    )
    return result.best_candidate["prompt"]


def run_mipro(bench):
    """Its instructions and demonstrations become the system prompt, so that it is tested as the others are."""
    import dspy
    from dspy import lm15

    samples = {(history_of(sample), sample.action): sample for sample in bench.train + bench.validation}

    def prompt_of(predictor):
        pairs = [(demo["action"], demo["observation"]) for demo in predictor.demos]
        return with_examples(predictor.signature.instructions, pairs)

    class World(dspy.Predict):
        def forward(self, history, action):
            (outcome,) = bench.evaluate(prompt_of(self), [samples[history, action]])
            if dspy.settings.trace is not None:
                inputs = {"history": history, "action": action}
                dspy.settings.trace.append((self, inputs, dspy.Prediction(observation=outcome.prediction)))
            return dspy.Prediction(observation=outcome.prediction, score=(outcome.score or 0) / 100)

    class Optimizer:
        def complete(self, request):
            messages = [Message("system", request.system), *(Message(m.role, m.text) for m in request.messages)]
            return lm15.Response(None, request.model, lm15.Message.assistant(bench.ask(messages)), "stop", lm15.Usage())

    def examples(own):
        rows = (dspy.Example(history=history_of(s), action=s.action, observation=s.observation) for s in own)
        return [row.with_inputs("history", "action") for row in rows]

    lm = dspy.BaseLM("optimizer", engine=Optimizer(), cache=False, num_retries=0)
    optimizer = dspy.MIPROv2(
        lambda example, prediction, trace=None: prediction.score,
        prompt_model=lm,
        task_model=lm,
        auto=None,
        num_candidates=CANDIDATES,
        max_labeled_demos=LABELED_DEMOS,
        metric_threshold=0.99,
        num_threads=1,
        seed=bench.seed,
    )
    # The seed takes one pass of validation, and bootstrapping about as much.
    size = len(bench.validation)
    minibatch = min(MINIBATCH, size)
    trials = max(int((bench.budget - 2 * size) / (minibatch + size / FULL_EVERY)), 1)
    logging.getLogger("dspy").setLevel(logging.WARNING)
    with contextlib.redirect_stdout(io.StringIO()):
        best = optimizer.compile(
            World(dspy.Signature("history, action -> observation", seed_text(bench.domain))),
            trainset=examples(bench.train),
            valset=examples(bench.validation),
            num_trials=trials,
            minibatch_size=minibatch,
            minibatch_full_eval_steps=FULL_EVERY,
            program_aware_proposer=False,  # the program is one call, and its source is this file's plumbing
        )
    return prompt_of(best)
