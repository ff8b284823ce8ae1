"""An episode as a value: a step gives a new one, so a fork is only another name for the old."""

from dataclasses import dataclass, field, replace

from autoprompt.data.layout import MARKER, action_text
from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.errors import CallError
from autoprompt.models.calls import Model
from autoprompt.prompts.prompt import Prompt
from autoprompt.scoring.evaluator import Job, predict
from autoprompt.simulate.perturbation import Perturbations
from autoprompt.simulate.wording import perturbation_texts, render

_SEEDS = 2**32
"""Keeps the repeat number of a second attempt apart from other episodes' seeds."""


@dataclass(frozen=True)
class Episode:
    start: Trajectory
    """What held before the first action. It has no turns."""
    seed: int = 0
    perturbations: Perturbations = field(default_factory=Perturbations)
    fiction: str = ""
    """The subject of a fictional world."""
    closing: str | None = None
    """The words that end each action in the benchmark rows that were measured, if the data is such rows."""
    facts: str = ""
    turns: tuple[Turn, ...] = ()
    failures: int = 0
    """Replies to the next turn that held no observation. The ledger would give each of them again."""

    @property
    def perturbed(self) -> dict[int, str]:
        """The kinds of the perturbations so far, by turn from 1."""
        kinds = {turn: self.perturbations.at(self.seed, turn) for turn in range(1, len(self.turns) + 1)}
        return {turn: kind for turn, kind in kinds.items() if kind}

    def trajectory(self, *, name_turn: bool = False) -> Trajectory:
        """The episode so far, with any facts and perturbations written into its state and its instruction."""
        state, instruction = self.start.initial_state, self.start.instruction
        if self.facts:
            state = render("state", initial_state=state, facts=self.facts)
        faults = [(turn, perturbation_texts()[kind]) for turn, kind in self.perturbed.items()]
        if faults or self.facts:
            now = len(self.turns) if name_turn and len(self.turns) in self.perturbed else None
            instruction = render(
                "instruction", instruction=instruction, fictional=bool(self.facts), perturbations=faults, now=now
            )
        return replace(self.start, turns=self.turns, initial_state=state, instruction=instruction, simulated=True)

    async def step(self, world: Model, prompt: Prompt, action: str) -> "Episode":
        """Raises `NoObservationError` if the model answered badly, and `CallError` if it did not answer."""
        asked = self.after(action, "")
        # Plain turns have no headings by which the model could tell which one it is at.
        sample = Sample(asked.trajectory(name_turn=prompt.template.plain_turns), len(self.turns))
        prediction = await predict(world, Job(prompt, sample, self.seed + self.failures * _SEEDS))
        if prediction.failure:
            raise NoObservationError(f"Turn {len(asked.turns)} has no observation: {prediction.failure}.")
        return self.after(action, prediction.text)

    def after(self, action: str, observation: str) -> "Episode":
        turn = Turn(action, observation)
        if self.closing is not None:
            if not action.startswith("### Turn "):  # else it is a row's own text
                action = action_text(replace(self.start, turns=(*self.turns, turn)), len(self.turns))
            turn = Turn(action, observation, (action + self.closing, f"{MARKER}\n{observation}"))
        return replace(self, turns=(*self.turns, turn), failures=0)


class NoObservationError(CallError):
    """The reply was empty, cut off or all thinking, or the request was too long."""
