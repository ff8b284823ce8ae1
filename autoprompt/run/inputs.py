"""An experiment's data, seed prompt and scoring, domain by domain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from autoprompt.data.splits import NAMES, Split, Splits
from autoprompt.data.trajectory import Sample, by_unit
from autoprompt.errors import InputError
from autoprompt.files import builtin_texts, digest
from autoprompt.prompts.plain_text import NotPlainError, plain_text
from autoprompt.prompts.prompt import Prompt
from autoprompt.prompts.template import ACTION_KIND, VARYING, Template
from autoprompt.scoring.scorer import Scoring


@dataclass(frozen=True)
class Domain:
    name: str
    splits: Splits
    seed: Prompt
    scoring: Scoring

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The trajectories in train, validation and test. A group counts once."""
        train, validation, test = (len(by_unit(getattr(self.splits, name), 1)) for name in NAMES)
        return train, validation, test

    @cached_property
    def samples(self) -> dict[str, Sample]:
        """By id."""
        return {sample.id: sample for trajectory in self.splits.all for sample in trajectory.samples()}

    def split_of(self, sample: Sample) -> str:
        return self._splits[sample.trajectory.key]

    @cached_property
    def _splits(self) -> dict[str, str]:
        return {trajectory.key: name for name in NAMES for trajectory in getattr(self.splits, name)}

    def choose_samples(self, split: Split, limit: int | None, seed: int) -> list[Sample]:
        """In trajectory order. A limit is spread over as many trajectories as it can reach."""
        groups = by_unit(getattr(self.splits, split), None)
        ranks = {s.id: n for group in groups for n, s in enumerate(sorted(group, key=lambda s: digest(seed, s.id)))}
        chosen = set(sorted(ranks, key=lambda name: (ranks[name], digest(seed, name)))[:limit])
        return [sample for group in groups for sample in group if sample.id in chosen]

    def prompt(self, template: Template) -> Prompt:
        return Prompt(template, self.seed.context)

    def system_text(self, template: Template) -> str | None:
        """The system prompt, if every request has the same one and it is the whole prompt."""
        trajectories = self.splits.all
        if template.retrieval or template.has_after_history:
            return None
        if ACTION_KIND in template.names - self.seed.context.variables.keys():
            return None
        if VARYING.isdisjoint(template.names) and not any(trajectory.system_prompt for trajectory in trajectories):
            trajectories = trajectories[:1]
        texts = (self.prompt(template).system(Sample(trajectory, 0)) for trajectory in trajectories)
        first = next(texts)
        return first if all(text == first for text in texts) else None

    def describe(self, template: Template) -> dict[str, Any]:
        """The fields of a result that say what was scored, and by which metric."""
        if template.hash not in self._texts:  # a run that is going on is described again and again
            self._texts[template.hash] = self.system_text(template)
        text, metric = self._texts[template.hash], self.scoring.metric
        return {
            "prompt": template.source if text is None else text,
            "prompt_format": "jinja2" if text is None else "text",
            "metric": metric.name if metric else None,
        }

    @cached_property
    def _texts(self) -> dict[str, str | None]:
        return {}

    def require_plain_text(self, template: Template, what: str) -> None:
        try:
            plain_text(template, [self.seed.context.values(trajectory) for trajectory in self.splits.all])
        except NotPlainError as error:
            raise InputError(
                f"search.plain_text: plain text cannot hold {what} for {self.name}: {error}. "
                "Change it, or remove the key."
            ) from None


def find_sample(domains: Sequence[Domain], name: str, place: str) -> tuple[Domain, Sample]:
    """By its id, or else by its label. `place` is where the user named it."""
    found = [(domain, domain.samples[name]) for domain in domains if name in domain.samples]
    found = found or [(domain, each) for domain in domains for each in domain.samples.values() if each.label == name]
    if not found:
        raise InputError(
            f"{place}: there is no sample {name!r:.80}. Give an id that `autoprompt show` lists, or TRAJECTORY_ID:TURN."
        )
    if len(found) > 1:
        ids = ", ".join(sample.id for _, sample in found[:5])
        raise InputError(f"{place}: {len(found)} samples are called {name!r:.80}. Give one's id, such as {ids}.")
    return found[0]


@dataclass(frozen=True)
class Inputs:
    domains: tuple[Domain, ...]
    warnings: tuple[str, ...]
    builtins: Mapping[str, str] = field(default_factory=builtin_texts)
    """The built-in files as they were when the rest was loaded."""

    def domain(self, name: str) -> Domain:
        return next(domain for domain in self.domains if domain.name == name)

    def check_code(self) -> None:
        """Load the verifiers and the metric. This runs their files, so it is for the user's own experiment only."""
        for domain in self.domains:
            domain.scoring.scorer(())

    @property
    def hashes(self) -> dict[str, str]:
        """Under the names by which a changed one is reported."""
        hashes = {}
        for domain in self.domains:
            hashes[f"the data of {domain.name}"] = domain.splits.hash
            hashes[f"the template of {domain.name}"] = domain.seed.template.hash
            hashes[f"the rubric of {domain.name}"] = domain.scoring.hash
            if metric := domain.scoring.metric:
                hashes["the metric"] = metric.label
            if origin := domain.seed.context.row_template:
                hashes[f"the row_template of {domain.name}"] = origin.hash
        return hashes
