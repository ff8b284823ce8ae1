"""How long a prompt is for the model that will be trained."""

from collections.abc import Callable, Sequence
from pathlib import Path

from autoprompt.errors import InputError
from autoprompt.models.calls import Message

BYTES_A_TOKEN = 3
"""Without a tokenizer. Prose has about four, and hashes and numbers can have under two."""
_AROUND_A_MESSAGE = 8
"""Tokens allowed for what a chat template puts around each message, and before the answer."""


def token_counter(tokenizer: str | None) -> Callable[[Sequence[Message]], int]:
    """`tokenizer` is a tokenizer.json, a folder with one, or a model's name on Hugging Face."""
    count = _exact(tokenizer) if tokenizer else lambda data: -(-len(data) // BYTES_A_TOKEN)
    return lambda messages: (
        sum(count(message.content.encode(errors="replace")) for message in messages)
        + _AROUND_A_MESSAGE * (len(messages) + 1)
    )


def _exact(name: str) -> Callable[[bytes], int]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    path = Path(name).expanduser()
    try:
        file = path / "tokenizer.json" if path.is_dir() else path
        tokenizer = Tokenizer.from_file(str(file) if path.exists() else hf_hub_download(name, "tokenizer.json"))
    except Exception as error:  # both libraries raise bare exceptions
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"--tokenizer {name}: cannot load it ({reason}). Name a tokenizer.json, its folder, or a model on "
            "Hugging Face."
        ) from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return lambda data: len(tokenizer.encode(data.decode(), add_special_tokens=False))
