"""Which AutoPrompt this is."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

from autoprompt.files import BUILTIN, builtin_texts


@cache
def release() -> str:
    """The version and a hash of the code and wording, since a checkout changes between versions."""
    content = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        content.update(file.read_bytes().replace(b"\r\n", b"\n"))
    for text in builtin_texts(BUILTIN).values():  # not those of an older run that is open
        content.update(text.encode())
    return f"{metadata.version('agentworld-autoprompt')}+{content.hexdigest()[:8]}"
