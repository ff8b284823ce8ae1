"""Finds a model's files: in a folder, in the Hugging Face cache, or on the hub."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

from autoprompt.errors import InputError, RunError
from autoprompt.models.local.architecture import USE_A_SERVER, read_architecture, read_settings

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"
SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
OPTIONAL = ("generation_config.json", "chat_template.jinja", INDEX)


def download_size(name: str) -> int:
    """Bytes still to fetch. The hub is asked only if the model is not all here."""
    return 0 if _present(name) else sum(_files_to_fetch(name).values())


def find_weights(name: str) -> Path:
    """The model's folder. A download is announced on standard error before it starts."""
    if folder := _present(name):
        return folder
    from huggingface_hub import constants, hf_hub_download

    files = _files_to_fetch(name)
    size = sum(files.values())
    print(f"Downloading {name} ({size / 1e6:,.0f} MB) from Hugging Face to {constants.HF_HUB_CACHE}", file=sys.stderr)
    with _asking_the_hub(name):
        paths = [Path(hf_hub_download(name, file)) for file in files]
    return paths[0].parent


def _files_to_fetch(name: str) -> dict[str, int]:
    """Each file with its bytes still to fetch, the weights last.

    Files are asked for by name, since some mirrors of the hub cannot list a repository.
    """
    from huggingface_hub import errors, hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        def __init__(self, *args: object, **options: object) -> None:
            super().__init__(*args, **{**options, "disable": True})  # type: ignore[no-untyped-call]

    def sizes(files: Iterable[str]) -> dict[str, int]:
        found = {}
        for file in files:
            try:
                info = hf_hub_download(name, file, dry_run=True)
            except errors.RemoteEntryNotFoundError:
                continue
            except errors.LocalEntryNotFoundError as error:
                # A mirror's 404 lacks the header by which the client knows a missing file.
                cause = error.__cause__
                if isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == HTTPStatus.NOT_FOUND:
                    continue
                raise
            found[file] = (info.file_size or 0) if info.will_download else 0
        return found

    with _asking_the_hub(name):
        config = Path(hf_hub_download(name, "config.json", tqdm_class=Silent))
        # A model that cannot run is refused before its weights are fetched.
        read_architecture(config, name)
        files = sizes([*SETTINGS, *OPTIONAL])
        if INDEX in files:
            hf_hub_download(name, INDEX, tqdm_class=Silent)
        shards = _shards(config.parent)
        files |= sizes(shards)
    if not files.keys() >= {*SETTINGS, *shards}:
        raise InputError(f"local/{name} lacks safetensors weights or one of {', '.join(SETTINGS)}. {USE_A_SERVER}")
    return files


def known_context(name: str) -> int | None:
    """The context length in tokens, if the model is on this machine already."""
    folder = _present(name)
    return read_architecture(folder / "config.json", name).context if folder else None


def _present(name: str) -> Path | None:
    if name and (folder := Path(name).expanduser()).is_dir():
        if missing := _missing(folder):
            raise InputError(f"local/{name}: the folder has no {missing}. Name a folder with all of a model's files.")
        return folder
    from huggingface_hub import try_to_load_from_cache

    with _asking_the_hub(name):
        config = try_to_load_from_cache(name, "config.json")
    return Path(config).parent if isinstance(config, str) and not _missing(Path(config).parent) else None


def _missing(folder: Path) -> str | None:
    return next((file for file in (*SETTINGS, *_shards(folder)) if not (folder / file).is_file()), None)


def _shards(folder: Path) -> list[str]:
    if not (folder / INDEX).is_file():
        return [WEIGHTS]
    return sorted(set(read_settings(folder / INDEX).get("weight_map", {}).values()))


@contextmanager
def _asking_the_hub(name: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except InputError:
        raise
    except errors.GatedRepoError:
        raise InputError(f"local/{name} is gated. Accept its terms on Hugging Face, and set HF_TOKEN.") from None
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError):
        raise InputError(
            f"local/{name}: no such folder, and no such model on Hugging Face. "
            "Check the name, such as local/HuggingFaceTB/SmolLM2-360M-Instruct."
        ) from None
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise RunError(
            f"Cannot download local/{name} ({reason}). Check the name, the network and the free disk space, "
            "or name a folder that holds the model."
        ) from None
