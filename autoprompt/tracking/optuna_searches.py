"""Each prompt of each step as an Optuna trial, in a study for each domain."""

import json
import re
from collections.abc import Sequence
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

_Search = tuple[str, str | None]
"""A domain and a style."""
_Row = tuple[Trial, int | None, float | None, int]
"""A prompt, with the step that evaluated it, and its score and samples there."""

_KEY = re.compile(rb'"user_attrs":\{"key":"([^"]+)"')


class TrialWriter:
    """Adds the trials that the studies lack. It remembers how far it came, so an update costs only what is new."""

    def __init__(self, folder: Path, url: str | None) -> None:
        self._folder, self._url = folder, url
        self._log = _Appendix()
        self._steps: dict[_Search, int] = {}
        self._parameters: dict[_Search, dict[str, None]] = {}

    def write(self, run: str, trials: Sequence[Trial]) -> None:
        from optuna.storages import JournalStorage

        rows = [(trial, *row) for trial in trials for row in trial.rounds if row[0] > self._last_step(trial)]
        ordered: list[_Row] = [*sorted(rows, key=lambda row: row[1])]
        ordered += [(trial, None, trial.score, trial.samples) for trial in trials if not trial.rounds]
        if not ordered:
            return
        if self._url:
            with opened_storage(self._folder, self._url) as storage:
                self._add(storage, run, ordered, _keys_in(storage, run, {row[0].domain for row in ordered}))
        else:
            backend = open_log(self._folder)
            self._log.catch_up(inside(self._folder, LOG))
            self._add(JournalStorage(self._log), run, ordered, self._log.keys)  # type: ignore[arg-type]
            if self._log.new:
                backend.append_logs(self._log.new)
        self._steps |= {(trial.domain, trial.style): step for trial, step, _, _ in ordered if step}

    def _last_step(self, trial: Trial) -> int:
        return self._steps.get((trial.domain, trial.style), 0)

    def _add(self, storage: "BaseStorage", run: str, rows: Sequence[_Row], known: set[str]) -> None:
        domains = dict.fromkeys(row[0].domain for row in rows)
        studies = {domain: study_id(storage, f"{run}/{domain}", ["maximize"]) for domain in domains}
        for trial, step, score, samples in rows:
            first = self._parameters.setdefault((trial.domain, trial.style), {})
            if len(first) < MOST_PARAMETERS:
                first.update(dict.fromkeys(trial.edits))
            key = _key(trial, step, samples)
            if key in known or (step is None and _key_of(trial.model_dump()) in known):
                continue
            facts = {"key": key, **trial.model_dump(mode="json", include={"style", "split", "prompt_hash", "edits"})}
            facts |= {"step": step, "samples": samples}
            params = {f"edit {edit}": edit in trial.edits for edit in list(first)[:MOST_PARAMETERS]}
            frozen = _frozen(score, params if trial.split == "search" else {}, facts)
            storage.create_new_trial(studies[trial.domain], frozen)


class _Appendix:
    """A log that shows Optuna its studies but not their old trials, which would take longer to read than to run."""

    def __init__(self) -> None:
        self.keys: set[str] = set()
        self.new: list[dict[str, Any]] = []
        self._studies: list[dict[str, Any]] = []
        self._offset = 0

    def catch_up(self, path: Path) -> None:
        self.new = []
        with path.open("rb") as lines:
            lines.seek(self._offset)
            for line in lines:
                if found := _KEY.search(line):
                    self.keys.add(found[1].decode())
                elif "user_attrs" in (entry := json.loads(line)):
                    self.keys.add(_key_of(entry["user_attrs"]))
                elif "trial_id" not in entry:
                    self._studies.append(entry)
                self._offset += len(line)

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return self._studies[log_number_from:] + self.new[max(log_number_from - len(self._studies), 0) :]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.new += logs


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


def _keys_in(storage: "BaseStorage", run: str, domains: set[str]) -> set[str]:
    names = {f"{run}/{domain}" for domain in domains} & {study.study_name for study in storage.get_all_studies()}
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
