"""`load_prompt`: a run's prompt, for use in the user's own application."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

from autoprompt.config import RunPath
from autoprompt.data.importers.conversation import is_message
from autoprompt.data.memory import Row, plain_row
from autoprompt.data.notes import Notes
from autoprompt.data.records import as_text
from autoprompt.data.settings import DataConfig
from autoprompt.data.tasks import user_text
from autoprompt.data.trajectory import Sample, Turn
from autoprompt.errors import InputError
from autoprompt.run.result import TunedDomain
from autoprompt.run.source import Deployment, open_run
from autoprompt.scoring.extraction import read_reply
from autoprompt.simulate.episode import Episode
from autoprompt.simulate.start import Starts, overridden

Which = Literal["best", "seed", "recommended"]


class TunedPrompt:
    """Writes the request for a new input just as the run did, with its slots filled and its examples retrieved."""

    def __init__(self, deployed: Deployment, config: DataConfig) -> None:
        self._prompt, self._starts, self._config = deployed.prompt, Starts(deployed), config
        self._domain = deployed.domain

    @property
    def text(self) -> str | None:
        """The system prompt, or None if it differs from one input to the next, or more follows the history."""
        return self._domain.system_text(self._prompt.template)

    def messages(
        self,
        input: str | Mapping[str, Any] | list[Any],
        *,
        history: Iterable[tuple[str, str] | Turn] = (),
        initial_state: str | None = None,
        instruction: str | None = None,
        task: str | None = None,
        tools: Iterable[Mapping[str, Any]] | None = None,
        system_prompt: str | None = None,
    ) -> list[dict[str, str]]:
        """Role and content dicts for any chat API. It calls no model.

        `input` is the user's message or the action. In a task it may be a row, which goes through `user_message`.
        `history` holds the earlier pairs of input and output. The other arguments are a trajectory's keys: left out,
        they are what all of the run's data shared.
        """
        start = self._starts.with_system_prompt(system_prompt)
        if tools is None and not start.system_prompt:
            self._starts.warn_if_tools_differ("Give this input's as `tools=`.")
        start = overridden(start, tools, initial_state=initial_state, instruction=instruction, task=task)
        episode = Episode(start, closing=self._starts.closing)
        for action, observation in (*map(_pair, history), (self._action(input), "")):
            episode = episode.after(action, observation)
        sample = Sample(episode.trajectory(), len(episode.turns) - 1)
        return [{"role": message.role, "content": message.content} for message in self._prompt.messages(sample)]

    def read(self, reply: str | None) -> str:
        """The part of a model's reply that the run scored: without thinking, and without a world model's tags."""
        return read_reply(reply or "", is_task=self._prompt.template.is_task) or ""

    def _action(self, given: Any) -> str:
        if isinstance(given, str):
            return given
        if hasattr(given, "keys") and self._prompt.template.is_task:
            return user_text(plain_row(Row(Path("input"), 0, given), Notes()).value, self._config, "input")
        if isinstance(given, list) and any(map(is_message, given)):
            raise InputError(
                "input: this is a chat. Give its last message's text, and the pairs before it as `history`."
            )
        if isinstance(given, Mapping | list):
            with suppress(TypeError, ValueError):
                return as_text(given)
        raise InputError(f"input: expected a text, a row or a JSON value, not {given!r:.60}. Give one.")


def load_prompt(run: RunPath, *, domain: str | None = None, which: Which = "best") -> TunedPrompt:
    """A run's prompt, ready to write requests. It needs only the run's folder, and runs none of its code.

    `which` is `best`, `seed`, or `recommended`: the one that the run recommends.

    >>> prompt = autoprompt.load_prompt("runs/tickets")
    >>> [message["role"] for message in prompt.messages("Where is my parcel?")]
    ['system', 'user']
    """
    if which not in get_args(Which):
        raise InputError(f"which: there is no prompt {which!r:.60}. Choose from {', '.join(get_args(Which))}.")
    source = open_run(run)
    name = source.choose_domain(domain)
    deployed, result = source.deploy(name), source.results[name]
    source.require_same_data(name)
    best = result.prompt_file if which == "best" and isinstance(result, TunedDomain) else None
    if which != "recommended":
        file = best or result.seed_file or ""
        deployed = replace(deployed, prompt=deployed.domain.prompt(source.template(file)))
    if which == "best" and isinstance(result, TunedDomain) and result.verdict != "improved":
        logging.getLogger(__name__).warning("Warning: the best prompt for %s is not proven better than the seed.", name)
    return TunedPrompt(deployed, source.experiment)


def _pair(turn: Any) -> tuple[str, str]:
    pair = (turn.action, turn.observation) if isinstance(turn, Turn) else turn
    if not isinstance(pair, tuple | list) or len(pair) != 2 or not all(isinstance(text, str) for text in pair):
        raise InputError(f"history: expected pairs of texts, not {turn!r:.60}. Write each as (input, output).")
    return pair[0], pair[1]
