"""What a run was made from."""

from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from pydantic import BaseModel, Field

from autoprompt.config.experiment import Experiment
from autoprompt.config.models import PACING_KEYS
from autoprompt.files import digest

FORMAT = 1
"""The run folder's format version."""

_PACKAGES = ("agentworld-autoprompt", "dspy", "jinja2", "litellm", "mlflow", "numpy", "onnxruntime", "optuna", "scipy")
# Files count by their content, which is in `inputs`. The rest changes no result.
_NO_CHANGE = ["data", "template", "row_template", "rubric", "judging.reference_repo", "judging.verifiers"]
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

    @classmethod
    def of(cls, experiment: Experiment, command: str, inputs: Mapping[str, Any]) -> "Manifest":
        roles = {"world": [experiment.models.world], "judge": experiment.models.judge}
        roles["optimizer"] = [experiment.models.optimizer]
        settings = _flat(experiment.model_dump(exclude_defaults=True))
        return cls(
            command=command,
            experiment=_without_secrets(experiment.model_dump(mode="json", exclude_none=True)),
            seed=experiment.seed,
            models={role: [spec.model for spec in specs if spec] for role, specs in roles.items()},
            inputs=dict(inputs),
            settings={key: value for key, value in settings if _shapes_result(key)},
            packages={name: metadata.version(name) for name in _PACKAGES},
        )

    @property
    def key(self) -> str:
        """Names the run in a shared database."""
        return f"{self.experiment['name']}-{digest(self.command, self.settings, self.inputs)[:10]}"

    def changes_since(self, old: "Manifest") -> list[str]:
        if old.command != self.command:
            return [f"it was made by `{old.command}`, not `{self.command}`"]
        changes = [
            f"{key} was {old.settings.get(key, 'the default')!r} and is now {self.settings.get(key, 'the default')!r}"
            for key in _differing(old.settings, self.settings)
        ]
        return changes + [f"{key} changed" for key in _differing(old.inputs, self.inputs)]


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]


def _shapes_result(key: str) -> bool:
    steps = key.split(".")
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
    """An address can carry a password before its host or in its query."""
    if isinstance(value, dict):
        return {
            key: bare_address(inner) if key in ("base_url", "storage", "mlflow") else _without_secrets(inner)
            for key, inner in value.items()
        }
    return [_without_secrets(inner) for inner in value] if isinstance(value, list) else value


def bare_address(value: Any) -> Any:
    if isinstance(value, list):
        return [bare_address(inner) for inner in value]
    if not isinstance(value, str) or not (parts := urlsplit(value)).netloc:
        return value
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
