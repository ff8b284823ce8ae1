"""Reading files as people save them, writing them whole or not at all, and finding built-in content."""

import codecs
import gzip
import hashlib
import io
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from autoprompt.errors import InputError, RunError

_PACKAGE = Path(__file__).parent
# A wheel holds the content inside the package; a checkout holds it beside it.
BUILTIN = _PACKAGE / "builtin" if (_PACKAGE / "builtin").is_dir() else _PACKAGE.parent
_BUILTIN_ROOT = ContextVar("builtin_root", default=BUILTIN)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open UTF-8, or UTF-16 with its byte-order mark, gzipped or not. Any line ending reads as a line feed."""
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            wide = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            with io.TextIOWrapper(stream, encoding="utf-16" if wide else "utf-8-sig") as text:
                yield text
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text ({error}). Save it as UTF-8.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is damaged ({error}). Copy or compress it again.") from None
    except OSError as error:
        if error.filename is None:  # not from opening this file, but from what the caller did meanwhile
            raise
        raise InputError(f"{path}: {error.strerror}. Name a file that you can read.") from None


def read_text(path: Path) -> str:
    with open_text(path) as text:
        return text.read()


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a text file that takes `path`'s place only once it is complete."""
    try:
        # Moving a file onto a pipe or a device, such as /dev/stdout, would destroy it.
        direct = path.exists() and not path.is_file()
        draft = path if direct else path.with_name(f".{path.name}.{os.getpid()}.tmp")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            # A lone surrogate from a log becomes its escape, which JSON reads back as it was.
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as text:
                yield text
            if not direct:
                draft.replace(path)
        finally:
            if not direct:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}. Free some space or choose another place.") from None


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text)


def builtin_root() -> Path:
    """Where the built-in `judges` and `templates` are."""
    return _BUILTIN_ROOT.get()


def builtin_texts(root: Path | None = None) -> dict[str, str]:
    """The built-in rubrics, templates and wording, by relative path."""
    root = root or builtin_root()
    files = sorted(file for folder in ("judges", "templates") for file in (root / folder).rglob("*"))
    return {file.relative_to(root).as_posix(): read_text(file) for file in files if file.suffix in (".j2", ".yaml")}


@contextmanager
def using_builtins(texts: Mapping[str, str]) -> Iterator[None]:
    """Meanwhile, built-in names mean what they meant when a run began."""
    current = builtin_texts()
    if texts.items() <= current.items():
        yield
        return
    with TemporaryDirectory() as scratch:
        for name, text in {**current, **texts}.items():
            write_text(inside(Path(scratch), name), text)
        token = _BUILTIN_ROOT.set(Path(scratch))
        try:
            yield
        finally:
            _BUILTIN_ROOT.reset(token)


def inside(folder: Path, name: str) -> Path:
    """The file that a run names. A run may come from anyone, so neither `..` nor a link may lead out of it."""
    path = folder / name
    if "\0" in name or not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"{folder} names {name!r}, which is outside it. Restore the run, or ask its sender for it again."
        )
    return path


def find_content(name: str, folder: str, suffix: str) -> Path:
    """The built-in `folder/name + suffix` for a bare name, else the user's file."""
    builtin = builtin_root() / folder / f"{name.lower()}{suffix}"
    if Path(name).name == name and builtin.is_file():
        return builtin
    if Path(name).is_file():
        return Path(name)
    known = ", ".join(sorted(p.name.removesuffix(suffix) for p in (builtin_root() / folder).glob(f"*{suffix}")))
    raise InputError(
        f"{name}: no such file, and not among the built-in {folder} ({known}). Name a file or one of these."
        + (" A prompt's text goes under `prompt`." if folder == "templates" and " " in name else "")
    )


def digest(*parts: object) -> str:
    """A short hash of JSON values, the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
