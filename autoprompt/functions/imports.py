"""What code names, and the user's own files that it imports. Nothing here runs any of it."""

import dis
import site
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType

INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def instructions(code: CodeType, *operations: str) -> Iterator[str]:
    """The names that these operations take, in `code` and in the functions defined inside it."""
    return (name for operation, name in _named_operations(code) if operation in operations)


def imported_files(names: Iterable[str], find: Callable[[str], Path | None]) -> dict[Path, bytes]:
    """The sources of these modules, and of all that they import. `find` gives a top module's file or folder."""
    sources: dict[Path, bytes] = {}
    waiting = list(names)
    while waiting:
        top = waiting.pop().partition(".")[0]
        place = find(top) if top and top != "autoprompt" else None
        if place is None:
            continue
        files = sorted(place.rglob("*.py")) if place.is_dir() else [place]
        for file in files:
            if file not in sources:
                with suppress(OSError):
                    sources[file] = file.read_bytes()
                    waiting += imports_in(sources[file])
    return sources


def imports_in(source: str | bytes) -> list[str]:
    try:
        return list(instructions(compile(source, "", "exec"), "IMPORT_NAME"))
    except (SyntaxError, ValueError):  # loading it reports that
        return []


def on_path(name: str) -> Path | None:
    """Where Python would find it, unless that is among the installed libraries."""
    with suppress(ImportError, ValueError):
        if spec := find_spec(name):
            place = next(iter(spec.submodule_search_locations or ()), spec.origin if spec.has_location else None)
            return Path(place) if place and not place.startswith(INSTALLED) else None
    return None


def beside(file: Path, name: str) -> Path | None:
    return next((place for place in (file.with_name(f"{name}.py"), file.with_name(name)) if place.exists()), None)


@lru_cache(maxsize=1024)
def _named_operations(code: CodeType) -> list[tuple[str, str]]:
    named = (*dis.hasname, *dis.hasfree)
    found = [(each.opname, each.argval) for each in dis.get_instructions(code) if each.opcode in named]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            found += _named_operations(constant)
    return found
