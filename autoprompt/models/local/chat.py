"""Turns messages into tokens with the model's own chat template, and tokens back into text."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from llguidance import LLTokenizer
from tokenizers import Tokenizer

from autoprompt.errors import InputError
from autoprompt.files import read_text
from autoprompt.models.calls import Message
from autoprompt.models.local.architecture import read_settings

# Lone surrogates cannot be tokenized, so they are replaced, and one of them is free to mark places.
SURROGATES, CUT = re.compile("[\ud800-\udfff]"), "\ud800"
TODAY = datetime(2025, 7, 1)
"""The date that a chat template is told. The real one would give a request another reply each day."""


class _GenerationTag(Extension):
    """`{% generation %}` marks a template's assistant turns for trainers, and changes no text."""

    tags = {"generation"}  # noqa: RUF012  (Jinja2 declares it so)

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


class Chat:
    def __init__(self, name: str, folder: Path, vocabulary: int) -> None:
        self._name, self._vocabulary = name, vocabulary
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # the library raises nothing narrower
            raise InputError(f"{folder / 'tokenizer.json'}: {error}. Download or copy it again.") from None
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        settings = read_settings(folder / "tokenizer_config.json")
        self._named = {
            key: value["content"] if isinstance(value, dict) else value
            for key in ("bos_token", "eos_token", "unk_token", "pad_token")
            if (value := settings.get(key))
        }
        self._special = [
            token.content for token in self._tokenizer.get_added_tokens_decoder().values() if token.special
        ]
        self.ends = self._end_tokens(folder)
        self.think, self.end_think = map(self._tokenizer.token_to_id, ("<think>", "</think>"))
        """None in a model that does not think."""
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", _GenerationTag]
        )
        functions = {"raise_exception": _refuse, "strftime_now": TODAY.strftime}
        sandbox.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False, **options})
        try:
            self._template = sandbox.from_string(self._source(folder, settings), functions)
        except TemplateError as error:
            raise InputError(f"local/{name}: its chat template is broken ({error}). Use another model.") from None

    def encode(self, messages: Sequence[Message], variables: Mapping[str, Any]) -> list[int]:
        turns = [{"role": message.role, "content": self._as_text(message.content)} for message in messages]
        try:
            text = self._template.render({**variables, **self._named}, messages=turns, add_generation_prompt=True)
        except Exception as error:  # a template is a program, and can fail in any way
            raise InputError(f"local/{self._name}: its chat template failed ({error}). Use another model.") from None
        if not text:
            raise InputError(f"local/{self._name}: its chat template gave no text. Use another model.")
        return [
            token for part in text.split(CUT) for token in self._tokenizer.encode(part, add_special_tokens=False).ids
        ]

    def last_word(self, tokens: Sequence[int]) -> int | None:
        """The last token that is not white space."""
        return next((t for t in reversed(tokens) if self._tokenizer.decode([t], False).strip()), None)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens))

    def piece(self, token: int) -> str:
        """One token's own text, with any space that it starts with."""
        return self.grammar_tokenizer.decode_str([token])

    @cached_property
    def grammar_tokenizer(self) -> LLTokenizer:
        size = max(self._vocabulary, self._tokenizer.get_vocab_size())
        return LLTokenizer(self._tokenizer.to_str(), n_vocab=size, eos_token=self.ends[0])

    def _as_text(self, content: str) -> str:
        """Cut through any special token that a message spells out, so that data cannot end a turn or start one."""
        content = SURROGATES.sub("\ufffd", content)
        for special in self._special:
            content = content.replace(special, special[:1] + CUT + special[1:])
        return content

    def _end_tokens(self, folder: Path) -> list[int]:
        ends = [self._tokenizer.token_to_id(self._named.get("eos_token", ""))]
        for path in (folder / "generation_config.json", folder / "config.json"):
            found = read_settings(path).get("eos_token_id") if path.is_file() else None
            ends += found if isinstance(found, list) else [found]
        if not (known := [token for token in ends if isinstance(token, int)]):
            raise InputError(f"local/{self._name} names no end token. Add `eos_token_id` to its config.json.")
        return known

    def _source(self, folder: Path, settings: Mapping[str, Any]) -> str:
        if (path := folder / "chat_template.jinja").is_file():
            return read_text(path)
        source = settings.get("chat_template")
        if isinstance(source, list):
            source = next((entry["template"] for entry in source if entry["name"] == "default"), None)
        if not isinstance(source, str):
            raise InputError(f"local/{self._name} has no chat template. Use the model's instruction-tuned version.")
        return source


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
