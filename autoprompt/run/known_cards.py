"""The report cards that were made on this machine, so that a search can warn of its judge."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path

from autoprompt.calibration.card import Card
from autoprompt.errors import AutoPromptError
from autoprompt.experiment import Experiment
from autoprompt.files import digest, read_text, write_text
from autoprompt.models.settings import ModelSpec
from autoprompt.run.inputs import Domain
from autoprompt.run.trust import state_folder


def remember_cards(experiment: Experiment, cards: Sequence[Card]) -> None:
    """Cards come domain by domain, each with the judges in the experiment's order."""
    for card, judge in zip(cards, cycle(experiment.models.judge)):
        with suppress(AutoPromptError):  # the only loss is a needless warning
            file = _record(experiment, judge, card.domain, card.rubric_hash)
            # A card without labels cannot clear a fault that labels have shown.
            file = file.with_suffix(".labels") if card.human_scores or card.human_preferences else file
            write_text(file, json.dumps({"fit": card.fit, "summary": card.summary}))


def judge_warnings(experiment: Experiment, domains: Sequence[Domain]) -> Iterator[str]:
    if {experiment.objective, experiment.search.objective} <= {"rules", None}:
        return
    for judge in experiment.models.judge:
        lacking = []
        for domain in domains:
            file = _record(experiment, judge, domain.name, domain.scoring.prompt.hash)
            cards = list(filter(None, map(_read, (file.with_suffix(".labels"), file))))
            if not cards:
                lacking.append(domain.name)
            elif unfit := [card for card in cards if not card.get("fit")]:
                yield f"The report card of {judge.model} in {domain.name} says: {unfit[0].get('summary')}"
        if lacking:
            yield (
                f"The judge {judge.model} has no report card with this rubric in {', '.join(lacking)}, so a gain may "
                "only please the judge. Make one with `autoprompt rubric calibrate`."
            )


def _record(experiment: Experiment, judge: ModelSpec, domain: str, rubric_hash: str) -> Path:
    judging = experiment.judging.repeats, experiment.judging.expected_value
    model = json.dumps(judge.reply_keys(), sort_keys=True)
    return state_folder() / "cards" / digest(model, judging, domain, rubric_hash)


def _read(file: Path) -> dict[str, object]:
    try:
        return dict(json.loads(read_text(file)))
    except (AutoPromptError, ValueError, TypeError):
        return {}
