"""Whether a run folder may run code and use keys. The user's machine keeps the list, never the folder."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from autoprompt.data.splits import load_splits
from autoprompt.errors import AutoPromptError, InputError
from autoprompt.experiment import Experiment, load_experiment
from autoprompt.files import read_text, write_text
from autoprompt.models.connections import is_embedded
from autoprompt.models.secrets import without_secrets
from autoprompt.models.settings import ModelSpec
from autoprompt.run.folder import RunFolder
from autoprompt.run.manifest import Manifest, bare_address, bare_storage
from autoprompt.run.stored_inputs import read_header
from autoprompt.scoring.metrics import METRICS
from autoprompt.scoring.scorer import Scoring


def model_powers(spec: ModelSpec) -> list[str]:
    """What calling it does beyond sending the run's own texts to the run's own address."""
    powers = []
    if spec.serve:
        place = f" on the Ray cluster {spec.serve.ray}" if spec.serve.ray else ""
        powers.append(f"run `vllm serve {' '.join((spec.model, *spec.serve.args))}`{place}")
    if not (spec.base_url or spec.serve or spec.function or is_embedded(spec)):
        extra = without_secrets(spec.extra_body)
        powers.append(f"call {spec.model} with your keys" + (f" and {json.dumps(extra)}" if extra else ""))
    if spec.api_key_env:
        powers.append(f"send ${spec.api_key_env} to {', '.join(bare_address(list(spec.base_url))) or spec.model}")
    return powers


def mirror_powers(storage: str | None, mlflow: str | bool | None) -> list[str]:
    """The logins that tracking makes. Both clients take passwords from the environment."""
    powers = [f"log in to {bare_storage(storage)}"] if storage else []
    if isinstance(mlflow, str):
        powers.append(f"log in to MLflow at {bare_address(mlflow)}")
    return powers


def code_powers(experiment: Experiment) -> list[str]:
    """The code that scoring and loading run. Not the proposer: only a search calls it, on the user's own experiment."""
    metric = experiment.metric
    files = list(experiment.judging.verifiers)
    if isinstance(metric, str) and metric not in METRICS:
        files.append(metric)
    if experiment.importer:
        files.append(experiment.importer)
    return [f"run {reference}" for reference in files]


def scoring_powers(scoring: Scoring) -> list[str]:
    """The code that a run's stored scoring would run."""
    return [f"run {each.path}:{each.name}" for each in scoring.code]


def all_powers(experiment: Experiment) -> list[str]:
    powers = code_powers(experiment)
    powers += [power for spec in model_specs(experiment) for power in model_powers(spec)]
    return list(dict.fromkeys([*powers, *mirror_powers(experiment.storage, experiment.tracking.mlflow)]))


def model_specs(experiment: Experiment) -> list[ModelSpec]:
    models, swept = experiment.models, experiment.sweep.models if experiment.sweep else ()
    return [spec for spec in (models.world, *models.judge, models.optimizer, *swept) if isinstance(spec, ModelSpec)]


def remember(manifest: Manifest, scorings: Sequence[Scoring], experiment_file: Path | None) -> None:
    """Record that the user trusts these settings and this code. `experiment_file` is where their secrets are."""
    write_text(_record(manifest, scorings), str(experiment_file.absolute()) if experiment_file else "")


def trust(run: Path | str) -> list[str]:
    """Allow a run folder, as it is now, all that its settings name. Returns what that is."""
    folder = RunFolder.open(run)
    scorings = _stored_scorings(folder)
    if not _record(folder.manifest(), scorings).is_file():
        remember(folder.manifest(), scorings, None)
    code = [power for scoring in scorings for power in scoring_powers(scoring)]
    return list(dict.fromkeys([*code, *all_powers(folder.experiment())]))


def is_trusted(folder: RunFolder) -> bool:
    manifest = folder.manifest()
    if _record(manifest, _stored_scorings(folder)).is_file():
        return True
    # Format 1 kept no list. A run of it is the user's own if an experiment near its data allows as much.
    return not folder.inputs.is_file() and any(
        set(all_powers(folder.experiment())) <= set(all_powers(own)) for own in _experiments_beside_data(folder)
    )


def own_experiment(folder: RunFolder) -> Experiment | None:
    """The file that the run was made from, if that was on this machine and it is still there."""
    with suppress(AutoPromptError):
        if file := read_text(_record(folder.manifest(), _stored_scorings(folder))):
            return load_experiment(file)
    return None


def refusal(folder: RunFolder, powers: Sequence[str], other_way: str) -> InputError:
    wanted = " and ".join(repr(power)[1:-1] for power in powers)  # escaped, since it is printed to a terminal
    return InputError(
        f"{folder.path} was not made on this machine as it is now, and would {wanted}. If you accept that, run "
        f"`autoprompt trust {folder.path}`. Or {other_way}."
    )


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "autoprompt"


def _record(manifest: Manifest, scorings: Sequence[Scoring]) -> Path:
    code = sorted({(str(each.path), each.name, each.source) for scoring in scorings for each in scoring.code})
    content = json.dumps([manifest.id, manifest.experiment, code], sort_keys=True)
    return state_folder() / "trusted" / sha256(content.encode()).hexdigest()


def _stored_scorings(folder: RunFolder) -> list[Scoring]:
    if not folder.inputs.is_file():
        return []
    return [domain.scoring for domain in read_header(folder.inputs).domains.values()]


def _experiments_beside_data(folder: RunFolder) -> Iterator[Experiment]:
    stored, run = folder.experiment(), folder.path.resolve()
    first = next(iter(stored.paths), None)
    # A path through the run folder or through a link is one that a sender could aim at files of their own.
    if (
        first is None
        or first.is_relative_to(folder.path.absolute())
        or first.resolve() != Path(os.path.normpath(first))
    ):
        return
    for place in first.resolve().parents[:3]:
        for file in sorted(file for pattern in ("*.y*ml", "*/*.y*ml") for file in place.glob(pattern)):
            if not file.is_relative_to(run):
                with suppress(AutoPromptError):
                    # The data must be real, or any path would do to point at a folder that holds a sender's files.
                    own = load_experiment(file)
                    if not own.importer and _data_files(own) == _data_files(stored) and load_splits(own).all:
                        yield own


def _data_files(experiment: Experiment) -> list[Path]:
    return [file.resolve() for file in experiment.paths]
