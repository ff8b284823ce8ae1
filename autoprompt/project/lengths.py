"""Whether the requests will fit their models, before any is paid for. Tokens are estimated from characters."""

from collections.abc import Callable, Iterator, Sequence

from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.models.calls import Message
from autoprompt.project.requests import CHARS_PER_TOKEN
from autoprompt.project.workload import JUDGE_REPLY
from autoprompt.run.inputs import Domain
from autoprompt.run.session import Models, Session
from autoprompt.run.verdict import LEAST_COVERAGE
from autoprompt.scoring.asking import with_latest_turns
from autoprompt.scoring.rubric import Rubric

Write = Callable[[Sample], Sequence[Message]]


def length_warnings(session: Session, models: Models, domains: Sequence[Domain]) -> Iterator[str]:
    """Raises `InputError` if so many samples would go unscored that there could be no verdict."""
    for spec, role in models:
        if role == "optimizer" or not (context := session.gateway.context(spec, role)):
            continue
        for domain in domains:
            if role == "judge":
                yield from _judge_warnings(domain, spec.model, context)
            elif long := _too_long(_samples(domain), domain.seed.messages, context):
                yield (
                    f"About {len(long)} samples of {domain.name} are too long for the {context:,} tokens of "
                    f"{spec.model}, and would score 0. Set max_history_chars, or give it a longer context."
                )


def _judge_warnings(domain: Domain, model: str, context: int) -> Iterator[str]:
    prompt, samples = domain.scoring.prompt, _samples(domain)

    def write(sample: Sample) -> Sequence[Message]:
        return prompt.messages(sample, sample.observation)

    room = context - min(JUDGE_REPLY, context // 8)
    long = hopeless = _too_long(samples, write, room)
    if isinstance(prompt, Rubric):
        hopeless = [sample for sample in long if _tokens(write(with_latest_turns(sample, 0))) > room]
    of = f"of {len(samples)} samples of {domain.name} are too long for the {context:,} tokens of the judge {model}"
    if len(long) > len(hopeless):
        yield f"About {len(long) - len(hopeless)} {of}. It will see only their latest turns."
    if not hopeless:
        return
    why = "even with no history" if isinstance(prompt, Rubric) else "and the reference prompts are never shortened"
    message = f"About {len(hopeless)} {of}, {why}. They would go unscored: use a judge with a longer context."
    if len(hopeless) > (1 - LEAST_COVERAGE) * len(samples):
        raise InputError(f"models.judge: {message}")
    yield message


def _samples(domain: Domain) -> list[Sample]:
    return [sample for trajectory in domain.splits.all for sample in trajectory.samples()]


def _too_long(samples: Sequence[Sample], write: Write, room: int) -> list[Sample]:
    return [sample for sample in samples if _tokens(write(sample)) > room]


def _tokens(messages: Sequence[Message]) -> float:
    return sum(len(message.content) for message in messages) / CHARS_PER_TOKEN
