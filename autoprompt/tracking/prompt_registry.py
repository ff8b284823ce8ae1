"""A run's prompts as versions in MLflow's registry, each with its parent. It runs in MLflow's own process."""

import json
import os
import threading
from typing import Any

from autoprompt.files import digest, read_text
from autoprompt.prompts.parsing import parse_template
from autoprompt.prompts.template import AFTER_HISTORY_NOTE
from autoprompt.run.folder import RunFolder, file_name
from autoprompt.run.result import DomainResult, TunedDomain

ALIAS = "best"
"""Moves only to a prompt that its run recommends."""

_LONGEST = 100_000


def register_prompts(
    client: Any, folder: RunFolder, experiment: str, run: str, run_name: str, name: str, domain: DomainResult
) -> None:
    prompt = f"{file_name(run_name)}-{file_name(name)}"
    old = client.search_prompt_versions(prompt) if client.get_prompt(prompt) else []
    versions = {version.tags.get("hash"): version for version in old}
    linked: dict[str, dict[str, str]] = {}

    def register(file: str | None, note: str, parent: Any = None) -> Any:
        text = read_text(folder.file(file)) if file else ""
        if not text.strip():
            return None
        if len(text) > _LONGEST:
            client.log_text(run, text, file)
            return None
        if (key := digest(text)) not in versions:  # MLflow would make a new version of the same text
            tags = {"hash": key, "parent": str(parent.version) if parent else "none"}
            if parse_template(text).has_after_history:  # MLflow's own `format` knows only one text
                note, tags = f"{note} {AFTER_HISTORY_NOTE}", tags | {"placement": "after_history"}
            versions[key] = _register(client, experiment, prompt, text, note, tags)
        linked[key] = {"name": prompt, "version": str(versions[key].version)}
        return versions[key]

    seed = register(domain.seed_file, "The seed.")
    if isinstance(domain, TunedDomain):
        best = register(domain.prompt_file, domain.reason, seed)
        for style in domain.styles:
            register(style.prompt_file, f"In the style: {style.style}", seed)
        if best and domain.recommended == "best":
            client.set_prompt_alias(prompt, ALIAS, best.version)
    client.set_tag(run, "mlflow.linkedPrompts", json.dumps(list(linked.values())))


def _register(client: Any, experiment: str, prompt: str, text: str, note: str, tags: dict[str, str]) -> Any:
    """MLflow lists the prompt under the active experiment, from a thread that would race the next write of a tag."""
    os.environ.pop("MLFLOW_EXPERIMENT_NAME", None)
    os.environ["MLFLOW_EXPERIMENT_ID"] = experiment
    before = set(threading.enumerate())
    version = client.register_prompt(prompt, text, note, tags)
    for thread in set(threading.enumerate()) - before:
        if not thread.daemon:
            thread.join()
    return version
