"""From a Jinja2 or plain-text file to a `Template`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Literal, get_args

from jinja2 import TemplateSyntaxError, nodes

from autoprompt.errors import InputError
from autoprompt.files import builtin_root, find_content, read_text
from autoprompt.prompts.blocks import FURTHER_RULES
from autoprompt.prompts.edits import WHOLE
from autoprompt.prompts.jinja import SANDBOX, escape
from autoprompt.prompts.template import AFTER_HISTORY, Block, Layout, Retrieval, Template

SUFFIX = ".md.j2"
_JINJA_SUFFIXES = {".j2", ".jinja", ".jinja2"}
_SETTING = re.compile(r"^[ \t]*\{#\s*(turns|retrieve):\s*(.*?)\s*#\}[ \t]*(?:\n|\Z)", re.IGNORECASE | re.MULTILINE)
_SECTION = re.compile(r"[ \t]*\{#\s*section:\s*([\w-]+)\s*#\}\s*", re.IGNORECASE)
_INCLUDE = re.compile(r"""^[ \t]*\{%-?\s*include\s+["']([^"']+)["']\s*-?%\}[ \t]*\n?""", re.MULTILINE)
_PLAIN_SLOT = re.compile(r"\{(tool_definitions|demonstrations)\}")
_HEADING = re.compile(r"\s*#{1,6}[ \t]+([^\n]*)")
_UNMARKED = frozenset({"task", "rules", "demonstrations", "notes", AFTER_HISTORY})
"""The sections that a prompt has, or gains in a search, when its author marked none."""
_OPENS = {"if", "for", "macro", "call", "filter", "with", "block", "autoescape"}


def load_template(name: str | Path) -> Template:
    """A built-in template by name, or a file: Jinja2 if it ends in `.j2` or `.jinja`, else plain text."""
    path = find_content(str(name), "templates", SUFFIX)
    if path.suffix.lower() in _JINJA_SUFFIXES:
        return parse_template(_inlined(path, ()), origin=str(path))
    return parse_template(read_text(path), jinja=False, origin=str(path))


def builtin_template(domain: str) -> Template:
    return load_template(domain if (builtin_root() / "templates" / f"{domain}{SUFFIX}").is_file() else "custom")


def literal_template(text: str) -> Template:
    """A template that renders as `text`, with no slots and no settings."""
    return Template(_with_headings(_blocks(escape(text), bullets=False)), origin="prompt")


def of_kind(template: Template, kind: str) -> Template:
    """The template as an experiment of this `kind` uses it: a task's turns are plain."""
    return _checked(replace(template, plain_turns=True, is_task=True)) if kind == "task" else template


def parse_template(text: str, *, jinja: bool = True, origin: str = "template") -> Template:
    settings = {}
    find_setting = _SETTING.search if jinja else _SETTING.match
    while setting := find_setting(text):
        settings[setting[1].lower()] = setting[2].lower()
        text = text[: setting.start()] + text[setting.end() :]
    if (layout := settings.get("turns", "agentworld")) not in get_args(Layout):
        raise InputError(f"{origin}: 'turns: {layout}' is not a layout. Write 'plain' or 'agentworld'.")
    source = text if jinja else _plain_source(text)
    template = Template(
        _with_headings(_blocks(source, bullets=jinja)),
        plain_turns=layout != "agentworld",
        is_task=layout == "task",
        retrieval=_retrieval(settings["retrieve"], origin) if "retrieve" in settings else None,
        origin=origin,
    )
    return _checked(template)


def _checked(template: Template) -> Template:
    sections = [section for section, _ in groupby(block.section for block in template.blocks)]
    if AFTER_HISTORY in sections[:-1]:
        raise InputError(f"{template.origin}: section {AFTER_HISTORY} ends the request, so move it to the file's end.")
    if template.is_task and template.has_after_history:
        raise InputError(
            f"{template.origin}: a task's request is its system prompt and its input, and nothing else, so it has no "
            f"section {AFTER_HISTORY}. Rename the section, and its text joins the system prompt."
        )
    return template


def _retrieval(setting: str, origin: str) -> Retrieval:
    if not (match := re.fullmatch(r"([1-9]\d*) per (trajectory|turn)", setting)):
        raise InputError(f"{origin}: cannot read 'retrieve: {setting}'. Write it like 'retrieve: 3 per trajectory'.")
    per: Literal["trajectory", "turn"] = "turn" if match[2] == "turn" else "trajectory"
    return Retrieval(int(match[1]), per)


def _plain_source(text: str) -> str:
    pieces = _PLAIN_SLOT.split(text)
    return "".join(f"{{{{ {piece} }}}}" if n % 2 else escape(piece) for n, piece in enumerate(pieces))


def _inlined(path: Path, parents: tuple[Path, ...]) -> str:
    """A file's text with its includes copied in, so that their rules can be edited and the result stands alone."""
    text = read_text(path)
    try:
        SANDBOX.from_string(text)
    except TemplateSyntaxError as error:
        raise InputError(
            f"{path}:{error.lineno}: {error.message} Correct the Jinja2, or name the file .txt to use it as plain text."
        ) from None

    for node in SANDBOX.parse(text).find_all((nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
        if not _INCLUDE.match(text.split("\n")[node.lineno - 1]):
            raise InputError(
                f'{path}:{node.lineno}: another file can only be copied in. Write {{% include "FILE" %}} '
                "on a line of its own."
            )

    def include(match: re.Match[str]) -> str:
        for folder in (path.parent.resolve(), builtin_root().resolve() / "templates"):
            piece = (folder / match[1]).resolve()
            if piece.is_relative_to(folder) and piece.is_file() and piece not in parents:
                inner = _inlined(piece, (*parents, piece))
                return inner if inner.endswith("\n") else inner + "\n"
        line = text.count("\n", 0, match.start()) + 1
        raise InputError(
            f"{path}:{line}: cannot include '{match[1]}'. Name another file in or below this one's folder."
        )

    return _INCLUDE.sub(include, text)


def _blocks(source: str, *, bullets: bool) -> Iterator[Block]:
    """Paragraphs, and in Jinja2 files also bullets. A fence or a control structure is never split."""
    enclosed = _enclosed_lines(source)
    chunks: list[tuple[str, str]] = []
    section, fresh, fenced, after_blank = "task", True, False, False
    for number, line in enumerate(re.findall(r"[^\n]*\n|[^\n]+", source), 1):
        inside = number in enclosed
        if not inside and (marker := _SECTION.fullmatch(line)):
            if marker[1] == AFTER_HISTORY and chunks:  # the line break before it is the marker's own
                chunks[-1] = (chunks[-1][0], chunks[-1][1].removesuffix("\n"))
            section, fresh, fenced = marker[1], True, False
            continue
        begins = line.strip() and (after_blank or (bullets and line.startswith("- ")))
        if fresh or (begins and not inside and not fenced and chunks[-1][1].strip()):
            chunks.append((section, line))
        else:
            chunks[-1] = (section, chunks[-1][1] + line)
        fresh, after_blank = False, not line.strip()
        if line.count("```") % 2:
            fenced = not fenced
    counts: Counter[str] = Counter()
    for section, chunk in chunks:
        counts[section] += 1
        body = re.sub(r"\n\s*\Z", "", chunk)
        yield Block(f"{section}.{counts[section]}", section, body, chunk[len(body) :])


def _with_headings(found: Iterable[Block]) -> tuple[Block, ...]:
    """Each Markdown heading starts a section. Blocks keep their ids, and the template's source stays as it is."""
    blocks = list(found)
    if any(block.section not in _UNMARKED for block in blocks):
        return tuple(blocks)
    taken, heading = {*_UNMARKED, FURTHER_RULES, WHOLE}, ""
    for at, block in enumerate(blocks):
        if block.section != "task":
            continue
        if title := _HEADING.match(block.source):
            name = "-".join(re.findall(r"[^\W_]+", title[1].lower()))[:60] or "untitled"
            heading, number = name, 1
            while heading in taken:
                number += 1
                heading = f"{name}-{number}"
            taken.add(heading)
        blocks[at] = replace(block, heading=heading)
    return tuple(blocks)


def _enclosed_lines(source: str) -> set[int]:
    """The lines that begin inside a Jinja2 tag or control structure."""
    tokens = [token for token in SANDBOX.lex(source) if token[1] != "whitespace"]
    enclosed: set[int] = set()
    opened: list[int] = []
    for n, (line, kind, value) in enumerate(tokens):
        word = tokens[n + 1][2] if kind == "block_begin" else ""
        # `set` opens a structure only when it has no value.
        bare_set = word == "set" and tokens[n + 3][2] not in ("=", ",", ".")
        if word in _OPENS or bare_set or kind == "raw_begin":
            opened.append(line)
        elif word.startswith("end") or kind == "raw_end":
            enclosed.update(range(opened.pop() + 1, line + value.rstrip().count("\n") + 1))
        if kind in ("block_begin", "variable_begin", "comment_begin"):
            tag_start = line
        elif kind in ("block_end", "variable_end", "comment_end"):
            enclosed.update(range(tag_start + 1, line + 1))
    return enclosed
