"""Converts a model once, and keeps the result in the user's cache folder."""

import os
import shutil
import sys
from pathlib import Path

from filelock import FileLock

from autoprompt.errors import RunError
from autoprompt.files import digest
from autoprompt.models.local.architecture import Architecture

FORMAT = 1
"""Raised whenever the graph changes, so that old conversions are not read."""
NETWORK = "network.onnx"


def converted(name: str, folder: Path, model: Architecture) -> Path:
    """The model's ONNX file. It appears whole or not at all, whoever else is converting it."""
    sources = [(str(p.resolve()), p.stat().st_size, p.stat().st_mtime_ns) for p in sorted(folder.glob("*.safetensors"))]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "autoprompt" / "models"
    target = cache / f"{Path(name).name}-{digest(FORMAT, model.model_dump(), sources)}"
    if (target / NETWORK).is_file():
        return target / NETWORK
    from autoprompt.models.local.llama import write_network

    draft = cache / f"{target.name}.draft"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / f"{target.name}.lock"):
            if not (target / NETWORK).is_file():
                print(f"Converting {name} for the CPU, once, into {cache}", file=sys.stderr)
                try:
                    draft.mkdir(exist_ok=True)
                    write_network(folder, model, draft / NETWORK)
                    shutil.rmtree(target, ignore_errors=True)
                    draft.rename(target)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise RunError(
            f"Cannot write to {cache}: {error.strerror}. Free some space, or set XDG_CACHE_HOME to another folder."
        ) from None
    return target / NETWORK
