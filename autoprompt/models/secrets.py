"""Which parts of `extra_body` are secrets. They are sent, and are neither stored nor shown nor part of any hash."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

# A name must end with its word, so `max_tokens`, `stop_token_ids` and `prompt_cache_key` are settings.
_SECRET = re.compile(
    r"(api|access|secret|private|subscription|auth|license|master)_?key(_id)?$|^key$|^token$|^auth$|^cookie$"
    r"|(api|access|auth|bearer|session|refresh|id|ad|hf|security)_?token$"
    r"|(secret|password|passphrase|credentials?|authorization)$"
)
# Any header may carry a key, under any name. These few change the reply.
_SHAPING_HEADER = re.compile(r"_(beta|version)$")


def is_secret(path: Sequence[str]) -> bool:
    """`path` is the keys that lead to a value inside `extra_body`."""
    names = [name.lower().replace("-", "_") for name in path]
    if any(_SECRET.search(name) for name in names):
        return True
    return any(name.endswith("headers") for name in names[:-1]) and not _SHAPING_HEADER.search(names[-1])


def without_secrets(value: Any, path: Sequence[str] = ()) -> Any:
    if isinstance(value, list | tuple):
        return [without_secrets(inner, path) for inner in value]
    if not isinstance(value, Mapping):
        return value
    kept = {}
    for name, inner in value.items():
        if is_secret([*path, name]):
            continue
        bare = without_secrets(inner, [*path, name])
        if bare or not inner:  # a map that held only secrets goes with them
            kept[name] = bare
    return kept


def secrets_in(value: Any, path: Sequence[str] = ()) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from secrets_in(inner, [*path, name])
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from secrets_in(inner, path)
    elif path and is_secret(path):
        yield str(value)


def with_secrets(holder: Mapping[str, Any], fields: Mapping[str, Any], path: Sequence[str] = ()) -> dict[str, Any]:
    """`fields`, with the secrets of `holder` wherever it has none of its own."""
    merged = dict(fields)
    for name, value in holder.items():
        if is_secret([*path, name]):
            merged.setdefault(name, value)
        elif isinstance(value, Mapping) and any(secrets_in(value, [*path, name])):
            inner = fields.get(name)
            merged[name] = with_secrets(value, inner if isinstance(inner, Mapping) else {}, [*path, name])
    return merged
