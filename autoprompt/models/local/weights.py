"""Finds a model's files: in a folder, in the Hugging Face cache, or on the hub."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autoprompt.errors import InputError, RunError
from autoprompt.models.local.architecture import USE_A_SERVER, read_architecture, read_settings

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

INDEX = "model.safetensors.index.json"
SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
WANTED = [*SETTINGS, "generation_config.json", "chat_template.jinja", INDEX, "model*.safetensors"]


def download_size(name: str) -> int:
    """Bytes still to fetch. The hub is asked only if the model is not all here."""
    if _present(name):
        return 0
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        def __init__(self, *args: object, **options: object) -> None:
            super().__init__(*args, **{**options, "disable": True})  # type: ignore[no-untyped-call]

    with _asking_the_hub(name):
        # A model that cannot run is refused before its weights are fetched.
        read_architecture(Path(hf_hub_download(name, "config.json", tqdm_class=Silent)), name)
        files = snapshot_download(name, allow_patterns=WANTED, dry_run=True, tqdm_class=Silent)
    names = {file.filename for file in files}
    if not names >= set(SETTINGS) or not names & {INDEX, "model.safetensors"}:
        raise InputError(f"local/{name} lacks safetensors weights or one of {', '.join(SETTINGS)}. {USE_A_SERVER}")
    return sum(file.file_size or 0 for file in files if file.will_download)


def find_weights(name: str) -> Path:
    """The model's folder. A download is announced on standard error before it starts."""
    if folder := _present(name):
        return folder
    from huggingface_hub import constants, snapshot_download

    size = download_size(name)
    print(f"Downloading {name} ({size / 1e6:,.0f} MB) from Hugging Face to {constants.HF_HUB_CACHE}", file=sys.stderr)
    with _asking_the_hub(name):
        return Path(snapshot_download(name, allow_patterns=WANTED))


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
    shards = ["model.safetensors"]
    if (folder / INDEX).is_file():
        shards = sorted(set(read_settings(folder / INDEX).get("weight_map", {}).values()))
    return next((file for file in (*SETTINGS, *shards) if not (folder / file).is_file()), None)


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
