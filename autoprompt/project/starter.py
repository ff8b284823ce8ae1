"""`init`: a project to start from."""

import re
from pathlib import Path
from typing import cast

from autoprompt.errors import InputError
from autoprompt.experiment import experiment_schema, load_experiment
from autoprompt.files import BUILTIN, read_text, write_text
from autoprompt.prompts.parsing import SUFFIX, load_template
from autoprompt.run.session import search_models

_SCHEMA = "experiment.schema.json"
DEMO = BUILTIN / "experiments" / "demo" / "experiment.yaml"


def describe_demo() -> str:
    """Its models, and what it must download before it can run."""
    from autoprompt.models.local.weights import download_size

    models = dict.fromkeys(spec.model.removeprefix("local/") for spec, _ in search_models(load_experiment(DEMO)))
    lines = ["The demo runs on the CPU, for about five minutes on two cores:"]
    for name in models:
        size = download_size(name)
        state = f"will download {size / 1e9:.1f} GB from Hugging Face" if size else "downloaded"
        lines.append(f"  {name}: {state}")
    return "\n".join(lines)


def write_project(folder: Path, domain: str) -> list[Path]:
    """A built-in starter experiment, with its own copies of the data and the template. It overwrites nothing."""
    starter = BUILTIN / "experiments" / domain / "experiment.yaml"
    experiment = load_experiment(starter)
    data, template = cast(tuple[Path, ...], experiment.data)[0], experiment.template_for(domain) or domain
    plain = Path(template).suffix == ".txt"
    files = {
        "data": (f"data/{domain}{data.suffix}", read_text(data)),
        "template": (
            f"prompts/{domain}{'.txt' if plain else SUFFIX}",
            read_text(Path(template)) if plain else load_template(template).source,
        ),
    }
    text = read_text(starter)
    for key, (name, _) in files.items():
        text = re.sub(rf"(?m)^{key}: \S+", f"{key}: {name}", text)
    contents = {
        folder / "experiment.yaml": f"# yaml-language-server: $schema={_SCHEMA}\n{text}",
        **{folder / name: content for name, content in files.values()},
        folder / _SCHEMA: experiment_schema(),
    }
    if taken := [path for path in contents if path.exists()]:
        raise InputError(f"{taken[0]} exists already, so nothing was written. Name another folder.")
    for path, content in contents.items():
        write_text(path, content)
    return list(contents)
