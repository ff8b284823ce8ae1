"""Running a step that measures samples. Once closed it never changes, which is what lets a run resume.

Steps with different names may run at once, as tasks of one event loop. The one that began first is served first.
"""

import asyncio
import ctypes
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from autoprompt.data.trajectory import Sample
from autoprompt.errors import RunError
from autoprompt.files import digest
from autoprompt.models.batch import run_all
from autoprompt.models.priority import behind_earlier_work
from autoprompt.prompts.prompt import Prompt
from autoprompt.run.journal import Journal
from autoprompt.run.pipeline import world_slots
from autoprompt.run.session import Session
from autoprompt.scoring.evaluator import Evaluator, Job, unscored, unscored_message
from autoprompt.scoring.outcome import Outcome
from autoprompt.scoring.verifiers.rules import RULES_VERSION

SEARCH_COVERAGE = 0.5
"""A search bears a few unscored samples, but would waste its budget on a judge that is down."""
_TOKENS_BEFORE_TRIM = 500_000
_LOST = "lost/"


class Measurement(NamedTuple):
    """One evaluation, as its step records it. Fields may be added at the end."""

    score: float | None
    tokens: int = 0
    cause: str = ""
    """Why the model failed, which scores 0, or why there is no score."""
    prompt_hash: str = ""
    details: str = ""
    """The journal's key to the rest."""


@dataclass(frozen=True)
class Task:
    run: Callable[[str], Awaitable[Measurement]]
    """Given a cause, it calls no model and is unscored."""
    group: Hashable
    """Tasks that share a prefix, and are best done by one worker."""


@dataclass(frozen=True)
class Batch:
    tasks: Sequence[Task]
    limit: int
    """Tasks in flight at most."""
    wanted: Callable[[], int] | None = None
    """How many unfinished tasks keep one worker of several busy just now. Left out: half of `limit`."""


async def measure(
    session: Session,
    step: str,
    batch: Callable[[], Batch],
    *,
    check: Callable[[list[Measurement]], None] | None = None,
    cost: int = 1,
    after: asyncio.Task[list[Measurement]] | None = None,
) -> list[Measurement]:
    """The outcomes of a planned step. If `check` raises, the step stays open, and the next run tries it again.
    If it passes, the step's unscored evaluations are lost for good, and the result says so.

    `cost` is the evaluations that a task counts as. `after` is the task of an earlier step: this one runs beside it,
    but closes only once that has, so an outage that stops the earlier step leaves no holes in this one.
    """
    journal = session.journal
    own: dict[int, Measurement] = {}
    if (stored := journal.outcome(step)) is None:
        journal.refuse_replay(step)
        with behind_earlier_work():
            measured = await _run(session, step, batch(), own, cost)
        if after:
            await after
        if check:
            check(measured)
        stored = journal.close(step, measured)
    session.progress.advance(cost * (len(stored) - len(own)))
    measured = [Measurement(*row) for row in stored]
    if check and (lost := Counter(each.cause for each in measured if each.score is None)):
        journal.record({_LOST + step: (lost, None)})
    return measured


def lost_warnings(journal: Journal) -> list[str]:
    steps = journal.steps(_LOST)
    causes = sum((Counter[str](journal.plan(step)) for step in steps), Counter[str]())
    if not causes:
        return []
    return [
        f"{causes.total():,} evaluations in {len(steps)} of the search's steps went unscored, most often because: "
        f"{causes.most_common(1)[0][0].rstrip('.')}. Those steps are closed, so the search went on with less evidence."
    ]


async def measure_samples(
    session: Session,
    name: str,
    samples: Sequence[str],
    batch: Callable[[Sequence[str]], Batch],
    *,
    enough: float = 1,
    cost: int = 1,
) -> list[Measurement]:
    """Each sample's best attempt. While less than the share `enough` is scored, each run tries the others again."""
    journal, attempts = session.journal, 0
    known: dict[str, Measurement] = {}

    def note(names: Sequence[str], measured: Sequence[Measurement]) -> None:
        for sample, measurement in zip(names, measured, strict=True):
            if sample not in known or known[sample].score is None:
                known[sample] = measurement

    prefix = f"{name}#{RULES_VERSION}-"
    if journal.replaying and (recorded := journal.steps(f"{name}#")):  # under the rule score that it ended with
        versions = [int(step.rpartition("#")[2].partition("-")[0]) for step in recorded]
        prefix = f"{name}#{max(versions)}-"
    for step in journal.steps(prefix):
        if (outcome := journal.outcome(step)) is not None:
            note(journal.plan(step) or (), [Measurement(*row) for row in outcome])
            attempts += 1
    missing = [sample for sample in samples if sample not in known or known[sample].score is None]
    all_tried = all(sample in known for sample in samples)
    if all_tried and (journal.replaying or len(missing) <= (1 - enough) * len(samples) + 1e-9):
        missing = []
    session.progress.advance(cost * (len(samples) - len(missing)))
    if missing:
        step = f"{prefix}{attempts + 1:04}-{digest(missing)[:8]}"
        journal.decide(step, lambda: missing)
        note(missing, await measure(session, step, partial(batch, missing), cost=cost))
    return [known[sample] for sample in samples]


async def measure_prompt(
    session: Session,
    name: str,
    evaluator: Evaluator,
    prompt: Prompt,
    samples: Sequence[Sample],
    *,
    repeat: int = 0,
    enough: float = 1,
) -> list[Measurement]:
    """Evaluate one prompt on `samples`, with the retries of `measure_samples`."""
    by_id = {sample.id: sample for sample in samples}

    def batch(ids: Sequence[str]) -> Batch:
        return evaluations(session, [(evaluator, Job(prompt, by_id[each], repeat)) for each in ids])

    return await measure_samples(session, name, [sample.id for sample in samples], batch, enough=enough)


def evaluations(session: Session, jobs: Sequence[tuple[Evaluator, Job]]) -> Batch:
    pipeline = session.pipeline

    async def run(evaluator: Evaluator, job: Job, cause: str) -> Measurement:
        outcome = unscored(job, cause) if cause else await pipeline.evaluate(evaluator, job)
        return keep_outcome(session.journal, job, outcome)

    tasks = [
        Task(partial(run, evaluator, job), (id(evaluator), id(job.prompt), job.sample.trajectory.unit))
        for evaluator, job in jobs
    ]
    slots = world_slots(evaluator for evaluator, _ in jobs)
    return Batch(tasks, pipeline.capacity(slots), partial(pipeline.wanted, slots))


def keep_outcome(journal: Journal, job: Job, outcome: Outcome) -> Measurement:
    """The action and the real observation are left out: the run's inputs have them."""
    details = journal.keep(outcome.model_dump(exclude={"action", "observation"}, exclude_defaults=True))
    tokens = outcome.prompt_tokens + outcome.completion_tokens
    return Measurement(outcome.score, tokens, outcome.cause, job.prompt.template.hash, details)


def read_outcome(journal: Journal, details: str, **fields: object) -> Outcome:
    """With no action and observation, unless `fields` gives them."""
    return Outcome(**({"action": "", "observation": ""} | journal.details(details) | fields))


def read_scores(journal: Journal, measured: Sequence[Measurement]) -> list[Outcome]:
    """Outcomes without their texts, which a large run has no room for."""
    return [read_outcome(journal, each.details, prediction="", critique="", findings=()) for each in measured]


def stop_if_unscored(step: str, measured: Sequence[Measurement]) -> None:
    causes = Counter(each.cause for each in measured if each.score is None)
    if causes.total() > (1 - SEARCH_COVERAGE) * len(measured):
        raise RunError(f"The search stopped at {step}. {unscored_message(causes, len(measured))}")


async def _run(session: Session, step: str, batch: Batch, own: dict[int, Measurement], cost: int) -> list[Measurement]:
    # Samples that were given up before the run had a journal.
    skipped = session.journal.plan(f"{step.partition('#')[0]}/skipped") or {}
    noted = session.journal.notes(step)
    unreturned = 0

    async def run(index: int) -> Measurement:
        nonlocal unreturned
        if index in noted:
            own[index] = Measurement(*noted[index])
        else:
            own[index] = await batch.tasks[index].run(skipped.get(str(index), ""))
            if own[index].score is not None:
                session.journal.note(step, index, own[index])
        session.progress.advance(cost)
        unreturned += own[index].tokens
        if unreturned > _TOKENS_BEFORE_TRIM:
            unreturned = 0
            _return_freed_memory()
        return own[index]

    groups = [task.group for task in batch.tasks]
    shared = await session.pool.share_groups(step, groups, run, limit=batch.limit, wanted=batch.wanted)
    measured = [Measurement(*row) for row in shared]
    # A failure that another worker met, perhaps in an outage that is long over, gets another try.
    holes = [index for index, each in enumerate(measured) if each.score is None and index not in own]
    await run_all(holes, run, limit=batch.limit)
    return [own.get(index, each) for index, each in enumerate(measured)]


def _return_freed_memory() -> None:
    """glibc keeps the holes that long prompts leave in its heap, which grew a large run by a fifth."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
