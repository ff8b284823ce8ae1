"""How an episode begins, where the caller does not say."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from autoprompt.data.importers.tools import declared_tools
from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import InputError
from autoprompt.run.source import Deployment
from autoprompt.simulate.actions import ActionForm
from autoprompt.simulate.tools import Tools, given_tools

_START = ("initial_state", "instruction", "task", "tools", "tools_inferred", "system_prompt")


def overridden(start: Trajectory, tools: Iterable[Mapping[str, Any]] | None, **texts: Any) -> Trajectory:
    """`start` with what the caller gave. None leaves a key as it is."""
    if tools is not None:
        start = replace(start, tools=given_tools(tools), tools_inferred=False)
    return replace(start, **{name: text for name, text in texts.items() if text is not None})


@dataclass
class Starts:
    """The starts that a domain's data offers. A start is a trajectory with no turns."""

    deployed: Deployment
    _has_warned: bool = False

    def warn_if_tools_differ(self, cure: str) -> None:
        """Once, for a caller who names no tools: the request then lacks what the measured ones had."""
        if self._has_warned or self._common.tools or not any(one.tools for one in self._known):
            return
        prompt = self.deployed.prompt
        templates = filter(None, (prompt.template, prompt.context.row_template))
        if any(template.names & {"tool_definitions", "tool_names"} for template in templates):
            self._has_warned = True
            logging.getLogger(__name__).warning(
                "Warning: the %s trajectories differ in their tools, so this request has no tool definitions, unlike "
                "those made from the data. %s",
                self.deployed.domain.name,
                cure,
            )

    @cached_property
    def shared(self) -> Trajectory:
        """What all of the domain's trajectories have in common."""
        return self._whole(self._common, f"Name one with --like, such as {self._known[0].id}.")

    def with_system_prompt(self, text: str | None) -> Trajectory:
        start = self._common if text is None else replace(self._common, system_prompt=text)
        return self._whole(start, "Give this one's as `system_prompt`.")

    @cached_property
    def _common(self) -> Trajectory:
        first, *others = self._known
        same = [key for key in _START if all(getattr(one, key) == getattr(first, key) for one in others)]
        return Trajectory((), domain=self.deployed.domain.name, **{key: getattr(first, key) for key in same})

    def _whole(self, start: Trajectory, cure: str) -> Trajectory:
        stands_alone = self.deployed.prompt.context.row_template or self._known[0].system_prompt is None
        if not stands_alone and start.system_prompt is None:
            raise InputError(f"Each {start.domain} row has its own system prompt. {cure}")
        return start

    def like(self, name: str) -> Trajectory:
        domain = self.deployed.domain.name
        found = [one for one in self._known if name in (one.id, one.key)]
        if not found:
            some = ", ".join(list(dict.fromkeys(one.id or one.key for one in self._known))[:3])
            raise InputError(f"No {domain} trajectory has the id '{name}'. Name one of the data's, such as {some}.")
        if len({one.unit for one in found}) > 1:
            keys = ", ".join(one.key for one in found[:3])
            raise InputError(f"Several {domain} trajectories have the id '{name}'. Name one by its hash: {keys}.")
        # It joins that one's group, so that it is neither shown it as a demonstration nor split from it.
        return Trajectory((), domain=domain, group=found[0].unit, **{key: getattr(found[0], key) for key in _START})

    @cached_property
    def closing(self) -> str | None:
        """What most benchmark rows ask for the answer with. None if the data is not rows."""
        turns = (one.turns[-1] for one in self._known)
        closings = Counter(turn.messages and turn.messages[0].removeprefix(turn.action) for turn in turns)
        return closings.most_common(1)[0][0]

    def action_form(self) -> ActionForm:
        return ActionForm.of(self._known)

    def all_tools(self) -> Tools:
        """The first definition of each name in the data."""
        by_name: dict[str, Mapping[str, Any]] = {}
        for tool in (tool for one in self._known for tool in declared_tools(map(dict, one.tools))):
            by_name.setdefault(tool["name"], tool)
        return tuple(by_name.values())

    @property
    def _known(self) -> tuple[Trajectory, ...]:
        return self.deployed.domain.splits.all
