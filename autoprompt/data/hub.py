"""Data sets on the Hugging Face hub, named as hf://datasets/OWNER/NAME[@REVISION][/PATH]."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from autoprompt.errors import InputError, RunError

_FORM = "Write hf://datasets/OWNER/NAME, and after it perhaps @REVISION and a file, folder or glob."


def is_on_hub(path: Path) -> bool:
    return path.parts[:1] == ("hf:",)


def hub_name(path: Path) -> str:
    """The `hf://` name as the user wrote it. A `Path` drops one of the two slashes."""
    return f"hf://{'/'.join(path.parts[1:])}"


def download(path: Path, suffixes: Sequence[str]) -> Path:
    """Fetch the files with these endings into the hub's cache, and return where `path` lies in it."""
    parts = path.parts[2:] if path.parts[1:2] == ("datasets",) else path.parts[1:]
    if len(parts) < 2 or ".." in parts:
        raise InputError(f"{hub_name(path)} names no data set. {_FORM}")
    name, _, revision = "/".join(parts[:2]).partition("@")
    inner = "/".join(parts[2:])
    # Here a star also matches slashes, so `**/` must be able to match nothing.
    pattern = inner.replace("**/", "*")
    patterns = [f"{pattern}/*{suffix}{packed}".lstrip("/") for suffix in suffixes for packed in ("", ".gz")]
    place = _snapshot(name, unquote(revision) or None, [pattern, *patterns], hub_name(path))
    if not place.is_dir() or (inner and not any(place.glob(inner))):
        raise InputError(f"{hub_name(path)}: the data set has no such data file. Check the path on its page.")
    return place / inner


def _snapshot(name: str, revision: str | None, patterns: list[str], place: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # the client reads it once, when it is imported
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(name, repo_type="dataset", revision=revision, allow_patterns=patterns))
    except errors.HFValidationError:
        raise InputError(f"{place} names no data set. {_FORM}") from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{place}: the data set has no revision '{revision}'. Name a branch, tag or commit.") from None
    except errors.RepositoryNotFoundError:
        raise InputError(
            f"{place}: there is no such data set, or it is private or gated. Check the name, or set HF_TOKEN."
        ) from None
    except Exception as error:  # the hub's client also passes on those of its HTTP library
        fault = str(error).strip().partition("\n")[0].rstrip(".")
        raise RunError(f"{place}: cannot download it ({fault}). Check the network, and try again.") from None
