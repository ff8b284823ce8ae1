"""Each evaluated prompt as an Optuna trial, in a study for each domain."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from autoprompt.run.result import Trial

if TYPE_CHECKING:
    from optuna.storages import BaseStorage

JOURNAL = "optuna.log"


def with_driver(url: str) -> str:
    """Before SQLAlchemy 2.1, a plain `postgresql://` means psycopg 2."""
    return re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", url)


def open_storage(folder: Path, url: str | None) -> "BaseStorage":
    """The shared database, or else a journal in the run folder, which writes a trial ten times as fast as SQLite."""
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    if url:
        return optuna.storages.RDBStorage(with_driver(url))
    path = str(folder / JOURNAL)
    # A killed run can leave the lock behind.
    return optuna.storages.JournalStorage(JournalFileBackend(path, JournalFileOpenLock(path, grace_period=3)))


@contextmanager
def opened_storage(folder: Path, url: str | None) -> Iterator["BaseStorage"]:
    """Closes its connections afterwards."""
    storage = open_storage(folder, url)
    try:
        yield storage
    finally:
        storage.remove_session()
        if engine := getattr(storage, "engine", None):
            engine.dispose()


def mirror_trials(storage: "BaseStorage", run: str, trials: Sequence[Trial]) -> None:
    """Adds the trials that the studies lack. Each edit is a parameter, on or off."""
    import optuna
    from optuna.distributions import CategoricalDistribution
    from optuna.trial import TrialState

    for domain in dict.fromkeys(trial.domain for trial in trials):
        study = optuna.create_study(
            storage=storage, study_name=f"{run}/{domain}", direction="maximize", load_if_exists=True
        )
        known = [old.user_attrs for old in study.get_trials(deepcopy=False)]
        own = [trial for trial in trials if trial.domain == domain]
        edits = sorted({edit for trial in own for edit in trial.edits})
        for trial in own:
            facts = trial.model_dump(mode="json", exclude={"domain", "score"})
            if facts in known:
                continue
            params = {f"edit {edit}": edit in trial.edits for edit in edits if trial.split == "search"}
            study.add_trial(
                optuna.trial.create_trial(
                    state=TrialState.FAIL if trial.score is None else TrialState.COMPLETE,
                    value=trial.score,
                    params=params,
                    distributions=dict.fromkeys(params, CategoricalDistribution((False, True))),
                    user_attrs=facts,
                )
            )
