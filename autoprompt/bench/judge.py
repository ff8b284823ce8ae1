"""`judge`: a judgement of each prediction in a `predictions.jsonl`."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO

from autoprompt.bench.judged import JUDGED_FIELDS, TOTAL, judged_rows
from autoprompt.bench.passes import Pass, PassUsage, open_pass
from autoprompt.bench.rows import Fields, sample_of
from autoprompt.bench.score import BenchScores, summarize
from autoprompt.data.layout import strip_marker
from autoprompt.data.lines import Line, read_lines, to_line
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.files import replacing
from autoprompt.models.calls import Model, Reply, Request
from autoprompt.models.settings import ModelSpec
from autoprompt.scoring.extraction import extract_observation
from autoprompt.scoring.judge import Judge, Judgement
from autoprompt.scoring.reference import ReferencePrompt, load_reference
from autoprompt.scoring.rubric import Rubric, combine, default_rubric, load_rubric

_Prompt = Rubric | ReferencePrompt
_NOTHING = "No output"
"""What the benchmark's judge is shown for a reply that is all thinking."""
_NO_GEN = {
    "empty": "the world model's reply was empty",
    "cut_off": "the world model's reply was cut off at max_tokens",
    "too_long": "the prompt is longer than the world model's context",
    "call_failed": "the call to the world model failed",
}

log = logging.getLogger(__name__)


class Judged(BenchScores):
    judged: Path
    usage: PassUsage


async def judge(
    predictions: Path,
    spec: ModelSpec,
    output_dir: Path,
    *,
    api_key: str | None = None,
    attempts: int = 3,
    reference_repo: Path | None = None,
    progress: bool = False,
) -> Judged:
    """Write `judged.jsonl`. The same call again asks only about the rows that the judge failed on."""
    prompts: dict[str, _Prompt] = {}
    errors: Counter[str] = Counter()
    async with open_pass(output_dir, spec, "judge", api_key, progress=progress) as run:
        predicted = False
        for line in read_lines(predictions):
            sample, shown = _read(line)
            predicted = predicted or "gen" in line.value
            domain = sample.trajectory.domain
            if shown is not None and domain not in prompts:
                prompts[domain] = _load_prompt(domain, reference_repo)
            run.rows.add(line, sample, (domain, sample.trajectory.turns, shown), without=JUDGED_FIELDS)
        if not predicted:
            raise InputError(f"{predictions}: no row has a `gen`. Name the predictions.jsonl that `infer` writes.")

        async def work(line: Line, copy: int) -> Fields:
            sample, shown = _read(line)
            if shown is None:
                cause = _NO_GEN.get(str(line.value.get("gen_status")), "`gen` is empty, and the cause is unknown")
                return {"failed": 1.0, "error_message": f"Nothing to judge: {cause}."}
            prompt = prompts[sample.trajectory.domain]
            judgement = await _assess(run, prompt, sample, shown, copy, attempts)
            if judgement.error:
                errors[judgement.error] += 1
            origin = {"judge_model": spec.model, "judge_rubric": prompt.name, "judge_rubric_hash": prompt.hash}
            return {**_fields(judgement, prompt, shown), **origin}

        await run.each_row(work, "judging")
        path = output_dir / "judged.jsonl"
        with replacing(path) as file:
            scores = summarize(judged_rows(_written(run.rows.finished(), file), path))
        if errors:
            error = errors.most_common(1)[0][0]
            log.warning("The judge failed on %d of %d rows. Most often: %s", errors.total(), len(run.rows), error)
        return Judged(**dict(scores), judged=path, usage=run.usage())


def _written(lines: Iterable[Line], file: TextIO) -> Iterator[Line]:
    for line in lines:
        file.write(to_line(line.value))
        yield line


def _read(line: Line) -> tuple[Sample, str | None]:
    """The row's turn, and the observation in its `gen`, or None if that is empty."""
    gen = line.value.get("gen") if isinstance(line.value, dict) else None
    if not isinstance(gen, str | None):
        raise InputError(f"{line.place}: `gen` must be text, not {type(gen).__name__}. Store the model's whole reply.")
    sample = sample_of(line, need_truth=bool(gen))
    if not gen:
        return sample, None
    observation = extract_observation(gen, as_reference=True)
    return sample, _NOTHING if observation is None else observation


def _load_prompt(domain: str, reference_repo: Path | None) -> _Prompt:
    if reference_repo is not None:
        return load_reference(reference_repo, domain)
    if (name := default_rubric(domain)) != domain:
        log.warning("The domain '%s' has no rubric of its own, so the general one (%s) judges it.", domain, name)
    return load_rubric(name)


def _fields(judgement: Judgement, prompt: _Prompt, shown: str) -> Fields:
    if judgement.score is None:
        return {TOTAL: 0, "failed": 1.0, "error_message": judgement.error, "extracted_output": shown}
    return {
        TOTAL: combine(judgement.scores, {}),  # the benchmark's plain mean, whatever weights a rubric has
        **{name: int(value) if value == int(value) else value for name, value in judgement.scores.items()},
        "failed": 0.0,
        "strengths": judgement.strengths,
        "weaknesses": judgement.weaknesses,
        "extracted_output": shown,
        "judge_raw_output": judgement.raw,
    }


async def _assess(run: Pass, prompt: _Prompt, sample: Sample, shown: str, copy: int, attempts: int) -> Judgement:
    model = _Watched(run.model)
    if isinstance(prompt, ReferencePrompt):  # Its messages must stay as they are, so a retry sends them anew.
        judge, draws = Judge(model, prompt, attempts=1), attempts
    else:  # Our rubrics' retries say what was wrong.
        judge, draws = Judge(model, prompt, attempts=attempts, verbatim=True), 1
        shown = strip_marker(shown)
    for draw in islice(run.draws.of(copy, prompt.hash, sample.id, shown), draws):
        judgement = await judge.assess(sample, shown, draw.repeat)
        if not judgement.error or model.reply is None:  # A failed call has had the gateway's retries.
            return judgement
        draw.discard()
        if model.reply.finish == "too_long":
            break
    if draws > 1:
        return replace(judgement, error=judgement.error.replace("in 1 attempt", f"in {draws} attempts", 1))
    return judgement


@dataclass
class _Watched:
    """A model that remembers its last reply."""

    model: Model
    reply: Reply | None = None
    """None if the last call failed."""

    @property
    def spec(self) -> ModelSpec:
        return self.model.spec

    async def complete(self, request: Request) -> Reply:
        self.reply = None
        self.reply = await self.model.complete(request)
        return self.reply
