"""A template is an ordered list of blocks, so that an edit can name the one that it changes."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import PlainSerializer

from autoprompt.errors import InputError
from autoprompt.files import digest
from autoprompt.prompts.jinja import compiled, is_literal, names_in, unescape
from autoprompt.prompts.sandbox import TemplateLimitError

SLOTS = ("tool_definitions", "initial_state", "demonstrations", "instruction")
"""The texts that vary by trajectory."""
ACTION_KIND = "action_kind"
"""The one name that varies by turn."""
VARYING = frozenset({*SLOTS, "tools_inferred", "tool_names", ACTION_KIND})
Layout = Literal["agentworld", "plain", "task"]
Placement = Literal["system", "after_history"]
AFTER_HISTORY = "after_history"
"""The section that ends the last user message, and is no part of the system prompt. It is a template's last."""
AFTER_HISTORY_NOTE = (
    "Its section after_history was tested at the end of the last user message, not in the system prompt, where "
    "Jinja2 alone would put it. Use it as a `template`, or write its requests with `autoprompt.load_prompt`."
)
_SEPARATOR = re.compile(r"\s*([-*_=])(?: ?\1){2,}\s*")


@dataclass(frozen=True)
class Block:
    id: str
    section: str
    source: str
    """Jinja2, without its closing line breaks."""
    gap: str = "\n\n"
    heading: str = field(default="", compare=False)
    """In a prompt that marks no sections, the Markdown heading that it stands under. It names a section too."""

    def is_in(self, names: Collection[str]) -> bool:
        """Whether it is one of these blocks, or in one of these sections."""
        return self.id in names or self.section in names or (self.heading != "" and self.heading in names)

    @property
    def is_separator(self) -> bool:
        """A line such as `---`, which no edit is about."""
        return _SEPARATOR.fullmatch(self.source) is not None

    @property
    def literal(self) -> bool:
        """Plain text. The others hold slots or logic, which an edit would lose."""
        return is_literal(self.source)

    @property
    def text(self) -> str:
        return unescape(self.source)


@dataclass(frozen=True)
class Retrieval:
    count: int
    per: Literal["trajectory", "turn"] = "trajectory"


@dataclass(frozen=True)
class Template:
    blocks: tuple[Block, ...] = ()
    plain_turns: bool = False
    """Send each action and observation bare, not in AgentWorld's layout."""
    retrieval: Retrieval | None = None
    origin: Annotated[str, PlainSerializer(lambda path: Path(path).name)] = field(default="template", compare=False)
    """Where it came from, for error messages. A run stores only the file's name."""
    is_task: bool = False
    """An ordinary prompt: its turns are plain, nothing is added to them, and the whole reply is the output."""

    @property
    def layout(self) -> Layout:
        if self.is_task:
            return "task"
        return "plain" if self.plain_turns else "agentworld"

    @cached_property
    def system_part(self) -> "Template":
        return self.without(AFTER_HISTORY) if self.has_after_history else self

    @cached_property
    def after_history_part(self) -> "Template":
        return replace(self, blocks=tuple(block for block in self.blocks if block.section == AFTER_HISTORY))

    @property
    def has_after_history(self) -> bool:
        return bool(self.blocks) and self.blocks[-1].section == AFTER_HISTORY

    @property
    def retrieves_after_history(self) -> bool:
        """Retrieved examples then go there alone, and a slot in the system prompt gets none."""
        return self.has_after_history and "demonstrations" in self.after_history_part.names

    @cached_property
    def source(self) -> str:
        """The whole template as one Jinja2 file, which loads back as the same prompt."""
        parts = [f"{{# turns: {self.layout} #}}\n"] if self.plain_turns else []
        if self.retrieval:
            parts.append(f"{{# retrieve: {self.retrieval.count} per {self.retrieval.per} #}}\n")
        for section, blocks in groupby(self.blocks, lambda block: block.section):
            if section == AFTER_HISTORY and self.system_part.blocks:
                parts.append("\n")  # the marker's own, since a system prompt need not end with one
            parts += [f"{{# section: {section} #}}\n", *(block.source + block.gap for block in blocks)]
        return "".join(parts)

    @cached_property
    def text(self) -> str:
        """Its source, with literal text as a model reads it."""
        return unescape(self.source)

    @cached_property
    def names(self) -> frozenset[str]:
        """The slots and variables that it reads."""
        source, texts = self._skeleton
        return names_in(source) - texts.keys()

    @cached_property
    def _skeleton(self) -> tuple[str, dict[str, str]]:
        """Its source with each stretch of plain text as a variable, and those texts.

        Candidates differ in plain text alone, so they share one compiled template. White space stays in the source,
        where the tags around it can still trim it.
        """
        parts: list[str] = []
        texts: dict[str, str] = {}
        for heading, section in groupby(self.blocks, lambda block: block.section):
            parts.append("\n{% set after_history_text %}\n" if heading == AFTER_HISTORY else "{# section #}\n")
            for is_plain, blocks in groupby(section, lambda block: block.literal):
                source = "".join(block.source + block.gap for block in blocks)
                if is_plain and (core := source.strip()) and "\r" not in core:
                    name = f"_text_{len(texts)}"
                    texts[name], source = unescape(core), source.replace(core, f"{{{{ {name} }}}}", 1)
                parts.append(source)
        if self.has_after_history:
            parts.append("\n{% endset %}")
        return "".join(parts), texts

    @cached_property
    def hash(self) -> str:
        return digest(self.source)

    @cached_property
    def length(self) -> int:
        """In characters, with the slots unfilled."""
        return sum(len(block.text) + len(block.gap) for block in self.blocks)

    @property
    def sections(self) -> tuple[str, ...]:
        """Those that are marked, and those of its headings."""
        return tuple(dict.fromkeys(name for block in self.blocks for name in (block.section, block.heading) if name))

    def without(self, *sections: str) -> "Template":
        return replace(self, blocks=tuple(block for block in self.blocks if not block.is_in(sections)))

    def render(self, values: Mapping[str, Any]) -> str:
        """The system prompt."""
        source, texts = self.system_part._skeleton
        with self._explaining(values):
            return compiled(source).render({**values, **texts})

    def render_after_history(self, values: Mapping[str, Any]) -> str:
        """What follows the history. The whole template runs, since this part may use what the rest defines."""
        if not self.has_after_history:
            return ""
        source, texts = self._skeleton
        with self._explaining(values):
            text: str = vars(compiled(source).make_module({**values, **texts}))["after_history_text"]
        return text.strip()

    @contextmanager
    def _explaining(self, values: Mapping[str, Any]) -> Iterator[None]:
        try:
            yield
        except TemplateLimitError as error:
            raise InputError(
                f"{self.origin}: {error}, which is the limit. Make its loops and values smaller."
            ) from None
        except Exception as error:  # a user's expression can raise anything
            known = ", ".join(sorted(values))
            raise InputError(
                f"{self.origin}: {error}. A template can use {known}, and what the experiment sets under `variables`."
            ) from None
