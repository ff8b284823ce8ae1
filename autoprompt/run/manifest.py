"""What a run was made from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from uuid import uuid4

from pydantic import BaseModel, Field
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from autoprompt.config import Section
from autoprompt.experiment import Experiment
from autoprompt.files import digest
from autoprompt.functions.function import how_changed
from autoprompt.models.secrets import is_secret, without_secrets
from autoprompt.models.settings import PACING_KEYS

S = TypeVar("S", bound=Section)

FORMAT = 2
"""The run folder's format version."""

_PACKAGES = ("agentworld-autoprompt", "dspy", "jinja2", "litellm", "mlflow", "numpy", "onnxruntime", "optuna", "scipy")
# Files count by their content, which is in `inputs`. The rest changes no result.
_NO_CHANGE = [
    "data",
    "importer",
    "template",
    "prompt",
    "metric",
    "row_template",
    "rubric",
    "judging.reference_repo",
    "judging.verifiers",
]
_NO_CHANGE += ["search.proposer", "sweep.templates", "calibration.labels", "calibration.predictions"]
_NO_CHANGE += ["name", "storage", "tracking", "budget.tokens", "budget.usd"]


class Manifest(BaseModel):
    format: int = FORMAT
    id: str = Field(default_factory=lambda: uuid4().hex)
    """Tells this run from another of the same experiment."""
    command: str
    experiment: dict[str, Any]
    """Resolved, with every default."""
    seed: int
    models: dict[str, list[str]]
    inputs: dict[str, Any]
    """Hashes of the data, templates and rubrics, and the flags that shape the result."""
    settings: dict[str, Any]
    """The keys that shape the result and differ from their defaults, so that a key added later is no change."""
    packages: dict[str, str]
    shared_name: str | None = None
    """The `key` that it began with, which a later release might work out otherwise."""

    @classmethod
    def of(cls, experiment: Experiment, command: str, inputs: Mapping[str, Any]) -> "Manifest":
        roles: dict[str, Sequence[Any]] = {"world": [experiment.models.world], "judge": experiment.models.judge}
        roles["optimizer"] = [experiment.models.optimizer]
        if command == "sweep" and experiment.sweep:
            roles["world"] = [*roles["world"], *experiment.sweep.models]
        unused = {"data"} if command == "sweep" else {"data", "sweep"}
        chosen = experiment.model_dump(exclude_defaults=True, exclude=unused, context="functions as text")
        names = {role: [getattr(spec, "label", spec) for spec in specs if spec] for role, specs in roles.items()}
        return cls(
            command=command,
            experiment=_without_secrets(experiment.model_dump(mode="json", exclude_none=True)),
            seed=experiment.seed,
            models=names | {"world": list(dict.fromkeys(names["world"]))},
            inputs=dict(inputs),
            settings={key: value for key, value in _flat(chosen) if _shapes_result(key)},
            packages={name: metadata.version(name) for name in _PACKAGES},
        )

    @property
    def hash(self) -> str:
        """Of all that shapes the result."""
        return digest(self.command, self.settings, self.inputs)[:10]

    @property
    def key(self) -> str:
        """Names the run in a shared database."""
        name = self.experiment["name"]
        if self.shared_name and self.shared_name.rpartition("-")[0] == name:
            return self.shared_name
        return f"{name}-{self.hash}"

    @property
    def public_settings(self) -> dict[str, Any]:
        """Format 1 counted the secrets in `extra_body` among them."""
        return {key: value for key, value in self.settings.items() if _shapes_result(key)}

    def changes_since(self, old: "Manifest") -> list[str]:
        if old.command != self.command:
            return [f"it was made by `{old.command}`, not `{self.command}`"]
        # A release may have changed a default, so equal values count for more than who chose them.
        before, now = dict(_flat(old.experiment)), dict(_flat(self.experiment))
        changes = [
            _changed_list(key, old.experiment, self.experiment)
            or _changed_setting(key, old.settings.get(key, "the default"), self.settings.get(key, "the default"))
            for key in _differing(old.settings, self.settings)
            if _shapes_result(key) and (key not in before or before[key] != now.get(key))
        ]
        return list(dict.fromkeys(changes)) + [
            how_changed(key, old.inputs.get(key), self.inputs.get(key)) or f"{key} changed"
            for key in _differing(old.inputs, self.inputs)
        ]

    def keep_defaults(self, experiment: Experiment) -> Experiment:
        """The experiment, with the values that this run began with wherever both leave a key to its default."""
        return _with_defaults(experiment, self.experiment, self.settings, "")


def _with_defaults(section: S, stored: Mapping[str, Any], chosen: Mapping[str, Any], prefix: str) -> S:
    changes = {}
    new: object
    for name, value in section:
        key, old = prefix + name, stored.get(name)
        if isinstance(value, Section) and isinstance(old, dict):
            new = _with_defaults(value, old, chosen, f"{key}.")
        elif name in section.model_fields_set or key in chosen or not _shapes_result(key):
            continue
        else:
            new = old if isinstance(old, bool | int | float | str) and type(old) is type(value) else value
        if new != value:
            changes[name] = new
    return section.model_copy(update=changes) if changes else section


def _changed_setting(key: str, old: Any, new: Any) -> str:
    return how_changed(key, old, new) or f"{key} was {old!r} and is now {new!r}"


def _changed_list(key: str, old: Any, new: Any) -> str | None:
    """What happened to the list that `key` lies in, where comparing its entries place by place would mislead."""
    steps = []
    for step in key.split("."):
        if not isinstance(old, dict) or not isinstance(new, dict):
            break
        steps.append(step)
        old, new = old.get(step, []), new.get(step, [])
    if not isinstance(old, list) or not isinstance(new, list) or max(len(old), len(new)) < 2 or old == new:
        return None
    name = ".".join(steps)
    if any(isinstance(entry, dict) for entry in (*old, *new)):
        return None if len(old) == len(new) else f"the entries of {name} went from {len(old)} to {len(new)}"
    gained = ", ".join(f"{entry!r:.80}" for entry in new if entry not in old)
    lost = ", ".join(f"{entry!r:.80}" for entry in old if entry not in new)
    parts = [f"{verb} {entries}" for verb, entries in (("gained", gained), ("lost", lost)) if entries]
    return f"{name} {' and '.join(parts) or 'has the same entries in another order or number'}"


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]


def _shapes_result(key: str) -> bool:
    steps = key.split(".")
    if "extra_body" in steps and is_secret(steps[steps.index("extra_body") + 1 :]):
        return False
    pacing = "models" in steps and "extra_body" not in steps and not PACING_KEYS.isdisjoint(steps)
    return not pacing and not any(key == name or key.startswith(f"{name}.") for name in _NO_CHANGE)


def _flat(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, list | tuple):
        value = value[0] if len(value) == 1 else dict(enumerate(value, 1))
        yield from _flat(value, key)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _flat(inner, f"{key}.{name}" if key else str(name))
    elif isinstance(value, Path):
        yield key, value.name  # a project may be moved
    else:
        yield key, value if value is None or isinstance(value, int | float | str) else str(value)


def _without_secrets(value: Any) -> Any:
    """The settings without passwords, which an address can carry before its host or in its query."""
    if isinstance(value, dict):
        cleaners: dict[str, Callable[[Any], Any]] = {
            "base_url": bare_address,
            "mlflow": bare_address,
            "storage": bare_storage,
            "extra_body": without_secrets,
        }
        return {key: cleaners.get(key, _without_secrets)(inner) for key, inner in value.items()}
    return [_without_secrets(inner) for inner in value] if isinstance(value, list) else value


def bare_storage(url: Any) -> Any:
    """A database URL without its password. It keeps its user and options, so it still connects with PGPASSWORD."""
    if not isinstance(url, str) or "://" not in url:
        return url
    try:
        full = make_url(url)
    except (ArgumentError, ValueError):
        return None
    query = {name: value for name, value in full.query.items() if "password" not in name}
    return URL.create(
        full.drivername, full.username, None, full.host, full.port, full.database, query
    ).render_as_string()


def bare_address(value: Any) -> Any:
    if isinstance(value, list):
        return [bare_address(inner) for inner in value]
    if not isinstance(value, str) or not (parts := urlsplit(value)).netloc:
        return value
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
