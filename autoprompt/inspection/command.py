"""`show`: list a run's samples, or open one. It calls no model, and runs none of a folder's code."""

import os
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Real
from typing import Any, get_args

from autoprompt.arguments import as_count, as_texts
from autoprompt.data.kinds import sample_kind, tool_of
from autoprompt.data.splits import NAMES
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment, ExperimentSource, experiment_file, load_experiment
from autoprompt.inspection.calls import retrace, unsent
from autoprompt.inspection.result import PredictionDetail, SampleDetail, SampleList, SampleRow, TurnText
from autoprompt.job.migration import keep_examples
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.reporting.formats import cut
from autoprompt.reporting.predictions import Predicted, read_predictions
from autoprompt.run.blocking import run_blocking
from autoprompt.run.by_kind import KindScore, by_kind
from autoprompt.run.figures import mean
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain, Inputs, find_sample
from autoprompt.run.loading import load_inputs
from autoprompt.run.session import reusable_ledger
from autoprompt.run.source import run_inputs
from autoprompt.run.stored import load_latest
from autoprompt.scoring.outcome import Status

_ACTION_CHARS = 200
_MEANS = "A sample's score is the mean of its predictions that the filters let through, and `runs` counts them."


def show(
    source: ExperimentSource,
    sample: str | None = None,
    *,
    split: str | None = None,
    domain: str | None = None,
    kind: str | None = None,
    find: str | None = None,
    below: float | None = None,
    status: Status | None = None,
    prompt: str | None = None,
    with_edits: Sequence[str] = (),
    without_edits: Sequence[str] = (),
    limit: int | None = None,
) -> SampleList | SampleDetail:
    """List the samples that a run predicted, in every split, or open one with all that was sent and answered.

    `source` is a run or an experiment, and `sample` an id or `TRAJECTORY_ID:TURN`. `status`, `prompt`, `with_edits` and
    `without_edits` choose among a sample's predictions, and the other filters among samples. A run shows of its test
    only what it has run, and an experiment only with `split="test"`.

    >>> worst = autoprompt.show("runs/tickets", split="validation").samples[0]
    >>> [message["role"] for message in autoprompt.show("runs/tickets", worst.sample).predictions[0].messages]
    ['system', 'user']
    """
    _check_arguments(split, status, below, sample=sample, domain=domain, kind=kind, find=find, prompt=prompt)
    limit = None if limit is None else as_count(limit, "limit", least=1)
    wanted = _Wanted(status, prompt, _ids(with_edits, "with_edits"), _ids(without_edits, "without_edits"))
    with _opened(source) as shown:
        wanted.check([each for own in shown.predictions.values() for each in own], shown.carried, shown.search_note)
        if sample is not None:
            return _open_sample(shown, sample, wanted, may_unseal=split == "test")
        rows = [row for row in _rows(shown, wanted, split, domain, kind, find) if _is_below(row, below)]
        rows.sort(key=lambda row: (row.predictions == 0, -1 if row.score is None else row.score))
        kinds = (KindScore(row.kind, row.sample, row.score) for row in rows if row.kind and row.score is not None)
        return SampleList(
            samples=tuple(rows[:limit]),
            matching=len(rows),
            sealed=shown.count_sealed(may_unseal=split == "test"),
            by_kind=by_kind(kinds),
            note=f"{_MEANS} {shown.search_note}" if shown.search_note and split != "test" else "",
        )


@dataclass(frozen=True)
class _Shown:
    """The run or the experiment that is open."""

    experiment: Experiment
    inputs: Inputs
    predictions: Mapping[str, list[Predicted]]
    """By sample."""
    is_run: bool = False
    ledger: Ledger | None = None
    carried: Collection[str] = ()
    """The edits that an earlier run measured."""
    is_opened: bool = False
    """The run has scored its test, or a part of it."""
    search_note: str = ""
    """Of a run of `optimize`: why the best prompt has few predictions, and how to get more."""

    def may_show_test(self, sample: Sample, *, may_unseal: bool) -> bool:
        return sample.id in self.predictions if self.is_run else may_unseal

    def count_sealed(self, *, may_unseal: bool) -> int:
        if self.is_opened:
            return 0
        test = (trajectory for domain in self.inputs.domains for trajectory in domain.splits.test)
        return sum(not self.may_show_test(sample, may_unseal=may_unseal) for each in test for sample in each.samples())


@dataclass(frozen=True)
class _Wanted:
    """The filters on a sample's predictions."""

    status: Status | None
    prompt: str | None
    with_edits: tuple[str, ...]
    without_edits: tuple[str, ...]

    def check(self, predictions: Sequence[Predicted], carried: Collection[str], search_note: str) -> None:
        """Refuse an unknown edit or prompt, which would quietly match nothing, or everything."""
        edits = {edit for own in {each.setting.edits for each in predictions} for edit in own or ()}
        if unknown := [edit for edit in (*self.with_edits, *self.without_edits) if edit not in edits]:
            if unknown[0] in carried:
                raise InputError(f"Edit {unknown[0]} was measured in the earlier run. Show that one.")
            raise InputError(f"No prediction here was made with an edit {unknown[0]!r:.60}. Give an id of the summary.")
        prompts = list(dict.fromkeys(each.setting.prompt for each in predictions))
        if self.prompt == "best" and "best" not in prompts and search_note:
            raise InputError(f"No prediction here is under the name 'best'. {search_note}")
        if self.prompt is not None and self.prompt not in prompts:
            _refuse("prompt", self.prompt, prompts)

    def __call__(self, each: Predicted) -> bool:
        if self.status not in (None, each.status) or self.prompt not in (None, each.setting.prompt):
            return False
        if (edits := each.setting.edits) is None:
            return not self.with_edits and not self.without_edits
        return edits.issuperset(self.with_edits) and edits.isdisjoint(self.without_edits)


@contextmanager
def _opened(source: ExperimentSource) -> Iterator[_Shown]:
    path = experiment_file(source)
    if path is None or not os.path.isdir(path):  # noqa: PTH112 (Path fails on a long text)
        experiment = load_experiment(source)
        yield _Shown(experiment, load_inputs(experiment), {})
        return
    folder = RunFolder.open(path)
    result, experiment = load_latest(path), folder.experiment()
    if result.command.startswith("rubric"):
        raise InputError(f"{path} is a run of `{result.command}`, whose report has its cases. Open its report.html.")
    with ExitStack() as stack:
        inputs, journal = run_inputs(folder), stack.enter_context(folder.reading_journal())
        if journal:
            keep_examples(inputs, journal)
        predictions: dict[str, list[Predicted]] = {}
        for each in read_predictions(folder, journal, result, inputs.domains):
            predictions.setdefault(each.sample, []).append(each)
        try:
            ledger = stack.enter_context(reusable_ledger(path))
        except InputError:  # A finished run does not need one.
            ledger = None
        edits = (edit for domain in getattr(result, "domains", {}).values() for edit in getattr(domain, "edits", ()))
        carried = {edit.id for edit in edits if edit.carried}
        is_opened = any(each.part == "test" for own in predictions.values() for each in own)
        note = _search_note(folder, len(inputs.domains)) if result.command == "optimize" else ""
        yield _Shown(experiment, inputs, predictions, True, ledger, carried, is_opened, note)


def _search_note(folder: RunFolder, domains: int) -> str:
    export = f"autoprompt export prompt {shlex.quote(str(folder.path))} -o best.md.j2 --force"
    return (
        "A search tries many mixes of edits, and seldom or never the best prompt itself. `--with ID` (in Python, "
        "`with_edits=`) keeps the predictions made with an edit. To see where the best prompt still fails:\n"
        f"  {export}{' --domain NAME' * (domains > 1)}\n"
        "  (in a copy of the experiment, name best.md.j2 as `template`, in place of any `prompt`)\n"
        "  autoprompt evaluate COPY --split validation --out NEW\n"
        "  autoprompt show NEW"
    )


def _open_sample(shown: _Shown, name: str, wanted: _Wanted, *, may_unseal: bool) -> SampleDetail:
    domain, sample = find_sample(shown.inputs.domains, name.strip(), "show")
    if domain.split_of(sample) == "test" and not shown.may_show_test(sample, may_unseal=may_unseal):
        cure = "This run has not run it." if shown.is_run else "Add `--split test` to see it all the same."
        raise InputError(f"{name} is in the sealed test. {cure} Choose a sample of train or validation.")

    async def retraced() -> list[PredictionDetail]:
        numbered = enumerate(shown.predictions[sample.id], 1)
        return [await retrace(shown.experiment, shown.ledger, domain, each, n) for n, each in numbered if wanted(each)]

    if sample.id in shown.predictions:
        predictions = run_blocking(retraced())
    else:
        predictions = [unsent(shown.experiment, domain, sample)]
    return SampleDetail(
        **_heading(domain, sample),
        observation=sample.expected,
        task=sample.trajectory.task,
        initial_state=sample.trajectory.initial_state,
        history=tuple(TurnText(action=turn.action, observation=turn.observation) for turn in sample.history),
        predictions=tuple(predictions),
    )


def _rows(
    shown: _Shown, wanted: _Wanted, split: str | None, name: str | None, kind: str | None, find: str | None
) -> Iterator[SampleRow]:
    domains = [domain for domain in shown.inputs.domains if name is None or domain.name == name.lower()]
    if not domains:
        _refuse("domain", name or "", [domain.name for domain in shown.inputs.domains])
    if kind is not None:
        kinds = {sample_kind(sample) for domain in domains for sample in domain.samples.values()}
        if kind not in kinds | set(map(tool_of, kinds)):
            open_samples = (s for d in domains for s in d.samples.values() if d.split_of(s) != "test")
            _refuse("kind", kind, sorted(set(map(sample_kind, open_samples))))
    for domain in domains:
        for sample in domain.samples.values():
            own = [each for each in shown.predictions.get(sample.id, ()) if wanted(each)]
            is_listed = bool(own) if shown.is_run else domain.split_of(sample) != "test" or split == "test"
            if is_listed and split in (None, domain.split_of(sample)) and _holds(sample, own, find):
                row = _row(domain, sample, own)
                if kind is None or kind in (row.kind, tool_of(row.kind or "")):
                    yield row


def _row(domain: Domain, sample: Sample, predictions: Sequence[Predicted]) -> SampleRow:
    # Its own history makes it another task, which would blur the sample's score.
    usual = [each for each in predictions if each.part != "free-running"] or predictions
    return SampleRow(
        **_heading(domain, sample) | {"action": cut(sample.action, _ACTION_CHARS)},
        predictions=len(predictions),
        score=mean(each.score for each in usual),
        lowest=min((each.score for each in usual if each.score is not None), default=None),
        seed=mean(each.score for each in usual if each.setting.prompt in ("seed", "baseline")),
        best=mean(each.score for each in usual if each.setting.prompt == "best"),
        model_failed=sum(each.status == "model_failed" for each in predictions),
        unscored=sum(each.status == "unscored" for each in predictions),
    )


def _heading(domain: Domain, sample: Sample) -> dict[str, Any]:
    return {
        "sample": sample.id,
        "label": sample.label,
        "domain": domain.name,
        "split": domain.split_of(sample),
        "trajectory": sample.trajectory.id,
        "turn": sample.index + 1,
        "kind": None if domain.seed.template.is_task else sample_kind(sample),
        "action": sample.action,
    }


def _holds(sample: Sample, predictions: Sequence[Predicted], text: str | None) -> bool:
    def texts() -> Iterator[str]:
        yield from (sample.id, sample.label, sample.action, sample.observation)
        for outcome in (each.outcome() for each in predictions):
            yield from (outcome.prediction, outcome.critique, outcome.cause)

    return not text or any(text.casefold() in own.casefold() for own in texts())


def _ids(edits: Any, name: str) -> tuple[str, ...]:
    """Edit ids, without the domain that `--keep` may name."""
    return tuple(edit.rpartition("/")[2] for edit in as_texts(edits, name))


def _is_below(row: SampleRow, points: float | None) -> bool:
    return points is None or (row.score is not None and row.score < points)


def _check_arguments(split: Any, status: Any, below: Any, **texts: Any) -> None:
    for name, value, choices in (("split", split, NAMES), ("status", status, get_args(Status))):
        if value is not None and value not in choices:
            _refuse(name, str(value), choices)
    if below is not None and not isinstance(below, Real):
        raise InputError(f"below: expected a score from 0 to 100, not {below!r:.60}. Give a number.")
    for name, value in texts.items():
        if not isinstance(value, str | None):
            raise InputError(f"{name}: expected a str, not {value!r:.60}. Give a text.")


def _refuse(name: str, value: str, choices: Sequence[str]) -> None:
    near = get_close_matches(value, choices, n=1)
    cure = f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(choices[:20]) or 'nothing, so far'}."
    raise InputError(f"There is no {name} {value!r:.60} here. {cure}")
