"""Trajectories as AgentWorldBench rows, which `infer` and the benchmark's reference script read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoprompt.data.layout import CLOSING_REQUEST
from autoprompt.data.lines import write_lines
from autoprompt.data.rows import BENCHMARK_DOMAINS, to_row
from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.prompts.parsing import builtin_template, load_template
from autoprompt.prompts.prompt import Prompt


@dataclass(frozen=True)
class Exported:
    rows: dict[Path, int]
    """How many each file got."""
    warnings: tuple[str, ...]


def row_file(folder: Path, domain: str) -> Path:
    return folder / f"{domain}_test.jsonl"


def export_rows(
    trajectories: Sequence[Trajectory], folder: Path, *, template: str | None = None, max_turns: int | None = None
) -> Exported:
    """A file for each domain, and a row for each sample. A row's request is the one that `evaluate` would send."""
    rows, warnings = {}, []
    for domain in sorted({trajectory.domain for trajectory in trajectories}):
        prompt = Prompt(load_template(template) if template else builtin_template(domain))
        samples = (s for t in trajectories if t.domain == domain for s in t.samples(max_turns))
        path = row_file(folder, domain)
        rows[path] = write_lines(path, (_row(sample, prompt, chosen=bool(template)) for sample in samples))
        if domain not in BENCHMARK_DOMAINS:
            warnings.append(f"The reference script has no judge prompt for '{domain}'. Use `autoprompt judge`.")
        if prompt.template.retrieval:
            warnings.append(f"The {domain} rows hold no retrieved demonstrations, as those come from a train split.")
    return Exported(rows, tuple(warnings))


def _row(sample: Sample, prompt: Prompt, *, chosen: bool) -> dict[str, Any]:
    own = sample.trajectory.system_prompt
    if own is not None and not chosen:
        return to_row(sample, own)
    row = to_row(sample, prompt.system(sample))
    # The template decides the turns' layout too, and puts a state that it has no slot for into the first.
    texts = [message.content for message in prompt.messages(sample) if message.role != "system"]
    row["prompt"] = texts[::2]
    row["response"] = [*texts[1::2], prompt.exchange(sample.trajectory, sample.index)[1]]
    # The judge reads `current_prompt`, and must not see what is being tested.
    action = texts[-1].removesuffix(prompt.after_history(sample)).removesuffix(CLOSING_REQUEST)
    return row if own is not None else row | {"current_prompt": action}
