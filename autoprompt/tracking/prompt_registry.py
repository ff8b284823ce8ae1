"""A run's prompts as versions in MLflow's registry, each with its parent."""

import json
from typing import Any

from autoprompt.files import digest, read_text
from autoprompt.run.folder import RunFolder, file_name
from autoprompt.run.result import DomainResult, TunedDomain

ALIAS = "best"
"""Moves only on an `improved` verdict."""

_LONGEST = 100_000


def register_prompts(
    client: Any, folder: RunFolder, experiment: str, run: str, run_name: str, name: str, domain: DomainResult
) -> None:
    prompt = f"{file_name(run_name)}-{file_name(name)}"
    old = client.search_prompt_versions(prompt) if client.get_prompt(prompt) else []
    versions = {version.tags.get("hash"): version for version in old}
    linked: dict[str, dict[str, str]] = {}

    def register(file: str | None, note: str, parent: Any = None) -> Any:
        text = read_text(folder.path / file) if file else ""
        if not text.strip():
            return None
        if len(text) > _LONGEST:
            client.log_text(run, text, file)
            return None
        if (key := digest(text)) not in versions:  # MLflow would make a new version of the same text
            tags = {"hash": key, "parent": str(parent.version) if parent else "none"}
            versions[key] = client.register_prompt(prompt, text, note, tags)
            _show_in(client, prompt, experiment)
        linked[key] = {"name": prompt, "version": str(versions[key].version)}
        return versions[key]

    seed = register(domain.seed_file, "The seed.")
    if isinstance(domain, TunedDomain):
        best = register(domain.prompt_file, domain.reason, seed)
        for style in domain.styles:
            register(style.prompt_file, f"In the style: {style.style}", seed)
        if best and domain.verdict == "improved":
            client.set_prompt_alias(prompt, ALIAS, best.version)
    # The client's own method for this would make a database in the working directory.
    client.set_tag(run, "mlflow.linkedPrompts", json.dumps(list(linked.values())))


def _show_in(client: Any, prompt: str, experiment: str) -> None:
    """The UI lists a prompt under the experiments in this tag."""
    tag = "_mlflow_experiment_ids"
    known = client.get_prompt(prompt).tags.get(tag, ",")
    if f",{experiment}," not in known:
        client.set_prompt_tag(prompt, tag, f"{known}{experiment},")
