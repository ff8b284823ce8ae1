"""`Simulator`: a prompt and a world model as an environment."""

import asyncio
import json
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from autoprompt.arguments import as_path
from autoprompt.data.loading import write_trajectories
from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import CallError, InputError
from autoprompt.experiment import ExperimentSource, experiment_file
from autoprompt.models.calls import Message, Model, Request
from autoprompt.models.usage import Usage
from autoprompt.run.background import BackgroundGateway
from autoprompt.run.folder import RunFolder
from autoprompt.run.source import open_source
from autoprompt.scoring.extraction import extract_observation
from autoprompt.simulate.episode import Episode, NoObservationError
from autoprompt.simulate.perturbation import Perturbations
from autoprompt.simulate.start import Starts, overridden
from autoprompt.simulate.wording import render

Action = str | Mapping[str, Any] | Sequence[Any]
_ATTEMPTS = 3


class Simulator:
    """One episode at a time. For many at once, `fork` it: forks share its connections, limits and ledger.

    `source` is a run folder, whose recommended prompt is used, or an experiment. `experiment` says where a run's
    data and models are now. `out` is a folder that keeps the ledger, and each episode after each of its steps.
    """

    def __init__(
        self,
        source: ExperimentSource,
        *,
        domain: str | None = None,
        experiment: ExperimentSource | None = None,
        out: Path | str | None = None,
    ) -> None:
        opened = open_source(source, _with_data(experiment, source))
        self.domain = opened.choose_domain(domain)
        self._deployed = opened.deploy(self.domain)
        if self._deployed.prompt.template.retrieval or self._deployed.prompt.context.row_template:
            opened.require_same_data(self.domain)  # only then does the data shape a request
        for warning in (*opened.caveats(self.domain), *opened.changed_world()):
            logging.getLogger(__name__).warning("Warning: %s", warning)
        world = opened.usable(self._deployed.world or opened.experiment.world_model())
        self._out = None if out is None else as_path(out, "out").absolute()
        self._background = BackgroundGateway(opened.experiment.budget, self._out)
        self._world = self._background.gateway.model(world, "world")
        self._usable, self._optimizer = opened.usable, opened.experiment.models.optimizer
        self._starts, self._seeds = Starts(self._deployed), count()
        self._step_lock = asyncio.Lock()
        self._episode: Episode | None = None
        self._saves = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await asyncio.to_thread(self.close)

    def reset(
        self,
        *,
        like: str | None = None,
        initial_state: str | None = None,
        instruction: str | None = None,
        task: str | None = None,
        tools: Iterable[Mapping[str, Any]] | None = None,
        fiction: str = "",
        perturb: float = 0.0,
        perturbations: Iterable[str] = (),
        seed: int | None = None,
    ) -> Self:
        """Begins an episode, and calls no model.

        What is left out comes from the trajectory whose id is `like`, or else is what all of the data shares.
        `perturb` is the share of turns that a fault strikes, and `fiction` the subject of a fictional world.
        Episodes with one seed give the same answers to the same actions. Left out, seeds count up from 0.
        """
        kinds = (perturbations,) if isinstance(perturbations, str) else tuple(perturbations)
        faults = Perturbations(perturb, kinds)
        start = self._starts.shared if like is None else self._starts.like(str(like))
        if like is None and tools is None:
            self._starts.warn_if_tools_differ(
                "Give `reset` some as `tools=` (--tools FILE), or take a trajectory's with `like=` (--like ID)."
            )
        start = overridden(start, tools, initial_state=initial_state, instruction=instruction, task=task)
        name = _new_id()
        start = replace(start, id=name, group=start.group or name)
        seed = next(self._seeds) if seed is None else seed
        self._episode = Episode(start, seed, faults, fiction.strip(), self._starts.closing)
        self._saves = True
        return self

    def step(self, action: Action) -> str:
        """The observation. An action that is not text is sent as JSON. After an error, the episode is as it was."""
        return self._background.call(partial(self._step, action)).turns[-1].observation

    async def astep(self, action: Action) -> str:
        return (await self._astep(action)).turns[-1].observation

    def fork(self) -> Self:
        """A copy that goes its own way. What it answers to an action is what this one will, at no further cost."""
        fork = copy(self)
        fork._step_lock, fork._saves = asyncio.Lock(), False
        if episode := self._episode:
            fork._episode = replace(episode, start=replace(episode.start, id=_new_id()))
        return fork

    def fact_sheet(self) -> str:
        """Of the episode's fictional world. It is written once, here or at the first step."""
        return self._background.call(partial(self._with_facts, self._current())).facts

    @property
    def trajectory(self) -> Trajectory:
        """The episode so far, marked as simulated."""
        return self._current().trajectory()

    @property
    def perturbed(self) -> dict[int, str]:
        """The kind of each perturbation so far, by turn from 1."""
        return self._current().perturbed

    @property
    def usage(self) -> Usage:
        """Of this simulator and its forks, and of earlier ones with the same `out`."""
        return self._background.usage()

    def save(self, path: Path | str) -> None:
        """Writes the episode as a trajectory file."""
        if not self.trajectory.turns:
            raise InputError("This episode has no turn to save. Call `step` first.")
        write_trajectories(Path(path), [self.trajectory])

    def close(self) -> None:
        """Ends this simulator and all its forks."""
        self._background.close()

    def _current(self) -> Episode:
        return self._episode or self.reset()._current()

    async def _astep(self, action: Action) -> Episode:
        return await self._background.acall(partial(self._step, action))

    def _author(self) -> Model:
        """The model that writes fact sheets. It is opened late, since most episodes need neither it nor its key."""
        if self._optimizer is None:
            return self._world
        return self._background.gateway.model(self._usable(self._optimizer), "optimizer")

    async def _with_facts(self, episode: Episode) -> Episode:
        if episode.facts or not episode.fiction:
            return episode
        return replace(episode, facts=await _write_fact_sheet(self._author(), episode.fiction))

    async def _step(self, action: Action) -> Episode:
        text = action if isinstance(action, str) else json.dumps(action, ensure_ascii=False)
        async with self._step_lock:  # steps that arrive together become turns in their order
            before, saves = self._current(), self._saves
            try:
                ready = await self._with_facts(before)
                after = await ready.step(self._world, self._deployed.prompt, text)
            except NoObservationError:
                self._advance(before, replace(before, failures=before.failures + 1))
                raise
            if self._out and saves:
                write_trajectories(self._out / "episodes" / f"{after.start.id}.jsonl", [after.trajectory()])
            self._advance(before, after)
            return after

    def _advance(self, before: Episode, after: Episode) -> None:
        if self._episode is before:  # else it was reset meanwhile
            self._episode = after


def _with_data(experiment: ExperimentSource | None, source: ExperimentSource) -> ExperimentSource | None:
    """A dict that only says where the models are need not name the data, which a run holds itself."""
    if not isinstance(experiment, Mapping) or (run := experiment_file(source)) is None:
        return experiment
    held = RunFolder(run).inputs
    return {"data": str(held), **experiment} if os.path.isfile(held) else experiment  # noqa: PTH113 (Path fails on a long text)


def _new_id() -> str:
    return f"episode-{uuid4().hex[:12]}"


async def _write_fact_sheet(author: Model, subject: str) -> str:
    """The facts of a fictional world, in which an agent must search because it cannot know the answer.

    The request depends on the subject alone, so the ledger gives every episode the one sheet.
    """
    messages = (Message("user", render("fact_sheet", subject=subject)),)
    for repeat in range(_ATTEMPTS):
        reply = await author.complete(Request(messages, repeat=repeat))
        if reply.finish == "stop" and (sheet := extract_observation(reply.text)):
            return sheet
    raise CallError(
        f"{author.spec.model} wrote no whole fact sheet in {_ATTEMPTS} attempts. Raise its max_tokens, or name "
        "another model as models.optimizer."
    )
