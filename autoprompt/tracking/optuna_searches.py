"""Each prompt of each step as an Optuna trial, in a study for each domain."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autoprompt.files import inside
from autoprompt.run.folder import file_name
from autoprompt.run.result import Trial
from autoprompt.tracking.optuna_storage import LOG, open_log, opened_storage, study_id

if TYPE_CHECKING:
    from optuna.storages import BaseStorage
    from optuna.trial import FrozenTrial

MOST_PARAMETERS = 12
"""A search's first edits are parameters, on or off. More would make every trial as long as the list of all edits."""

_KEY = re.compile(rb'"user_attrs":\{"key":"([^"]+)"')


def write_trials(folder: Path, url: str | None, run: str, trials: Sequence[Trial]) -> None:
    """Adds the trials that the studies lack."""
    from optuna.storages import JournalStorage

    if url:
        with opened_storage(folder, url) as storage:
            _add(storage, run, trials, _keys_in(storage, run, trials))
        return
    backend, log = open_log(folder), _Appendix(inside(folder, LOG))
    _add(JournalStorage(log), run, trials, log.keys)  # type: ignore[arg-type]
    if log.new:
        backend.append_logs(log.new)


class _Appendix:
    """A log that shows Optuna its studies but not their old trials, which it would take longer to read than to run."""

    def __init__(self, path: Path) -> None:
        self.keys: set[str] = set()
        self.new: list[dict[str, Any]] = []
        self._shown: list[dict[str, Any]] = []
        with path.open("rb") as lines:
            for line in lines:
                if found := _KEY.search(line):
                    self.keys.add(found[1].decode())
                elif "user_attrs" in (entry := json.loads(line)):
                    self.keys.add(_key_of(entry["user_attrs"]))
                elif "trial_id" not in entry:
                    self._shown.append(entry)

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return self._shown[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.new += logs
        self._shown += logs


def _add(storage: "BaseStorage", run: str, trials: Sequence[Trial], known: set[str]) -> None:
    domains = dict.fromkeys(trial.domain for trial in trials)
    studies = {domain: study_id(storage, f"{run}/{domain}", ["maximize"]) for domain in domains}
    parameters: dict[tuple[str, str | None], dict[str, None]] = {}
    for trial, step, score, samples in _by_step(trials):
        first = parameters.setdefault((trial.domain, trial.style), {})
        if len(first) < MOST_PARAMETERS:
            first.update(dict.fromkeys(trial.edits))
        key = _key(trial, step, samples)
        if key not in known and (step is not None or _key_of(trial.model_dump()) not in known):
            facts = {"key": key, **trial.model_dump(mode="json", include={"style", "split", "prompt_hash", "edits"})}
            facts |= {"step": step, "samples": samples}
            params = {f"edit {edit}": edit in trial.edits for edit in list(first)[:MOST_PARAMETERS]}
            frozen = _frozen(score, params if trial.split == "search" else {}, facts)
            storage.create_new_trial(studies[trial.domain], frozen)


def _by_step(trials: Iterable[Trial]) -> Iterator[tuple[Trial, int | None, float | None, int]]:
    """In the order of steps, with the test last."""
    rows = [(trial, *row) for trial in trials for row in trial.rounds]
    yield from sorted(rows, key=lambda row: row[1])
    yield from ((trial, None, trial.score, trial.samples) for trial in trials if not trial.rounds)


def _frozen(score: float | None, params: dict[str, Any], facts: dict[str, Any]) -> "FrozenTrial":
    from optuna.distributions import CategoricalDistribution
    from optuna.trial import TrialState, create_trial

    return create_trial(
        state=TrialState.FAIL if score is None else TrialState.COMPLETE,
        value=score,
        params=params,
        distributions=dict.fromkeys(params, CategoricalDistribution((False, True))),
        user_attrs=facts,
    )


def _keys_in(storage: "BaseStorage", run: str, trials: Sequence[Trial]) -> set[str]:
    names = {f"{run}/{trial.domain}" for trial in trials} & {study.study_name for study in storage.get_all_studies()}
    return {
        trial.user_attrs.get("key") or _key_of(trial.user_attrs)
        for name in names
        for trial in storage.get_all_trials(storage.get_study_id_from_name(name), deepcopy=False)
    }


def _key(trial: Trial, step: int | None, samples: int) -> str:
    return f"{_safe(trial.domain, trial.style)}/{trial.split}/{step}/{trial.prompt_hash}/{samples}"


@cache
def _safe(*names: str | None) -> str:
    return "/".join(file_name(name) for name in names if name)


def _key_of(facts: dict[str, Any]) -> str:
    """For a trial that format 1 wrote, which has no key."""
    return " ".join(str(facts.get(name)) for name in ("style", "split", "prompt_hash", "samples"))
