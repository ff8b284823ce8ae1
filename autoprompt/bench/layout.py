"""Scores as text. The reference script's block comes first, unchanged, so that whatever parses it still can."""

from collections.abc import Iterator

from autoprompt.bench.judged import TOTAL
from autoprompt.bench.score import BenchScores, MeanScore

NOT_COMPARABLE = (
    "Judged with AutoPrompt's rubrics, so the scores are not comparable with the paper's. "
    "`judge --reference-repo PATH` uses the official prompts."
)
_RULE = "=" * 70
_CAUSES = {
    "empty": "the world model's reply was empty. Counted as 0.",
    "cut_off": "the reply was cut off at max_tokens. Counted as 0. Raise `infer --max-tokens`.",
    "too_long": "the prompt is longer than the world model's context. Counted as 0.",
    "call_failed": "the call to the world model failed. Unscored. Run `infer` again, then `judge`.",
    "judge_failed": "the judge failed (see `error_message`). Unscored. Run `judge` again.",
    "incomplete": "the judgement lacks a dimension. Unscored, though the script counts it. Run `judge` again.",
    "not_judged": "never judged. Unscored. Run `judge`.",
    "unknown": "`gen` is empty and the cause is unknown, since there is no `gen_status`. Counted as 0.",
}


def render_scores(scores: BenchScores) -> str:
    return "\n".join((*_script_block(scores), "", *_figures(scores), *_notes(scores)))


def _title(domain: str) -> str:
    name = domain.upper() if domain in ("mcp", "swe", "os") else domain.capitalize()
    return name if name.isprintable() else ascii(name)


def _number(score: float | None) -> str:
    return "n/a" if score is None else f"{score:.2f}"


def _figure(figure: MeanScore) -> str:
    interval = f" [{figure.interval[0]:.2f}, {figure.interval[1]:.2f}]" if figure.interval else ""
    return _number(figure.score) + interval


def _script_block(scores: BenchScores) -> Iterator[str]:
    yield from ("", _RULE, "AgentWorldBench Evaluation Results", _RULE)
    for name, domain in scores.domains.items():
        yield ""
        yield f"--- {_title(name)} ({domain.valid}/{domain.samples} valid, {domain.samples - domain.valid} failed) ---"
        if domain.valid:
            lines = domain.dimensions | {TOTAL: domain.valid_only.score}
            yield from (f"{label:>17}: {_number(value)}" for label, value in lines.items())
        else:
            yield "  No valid results."
    if scores.valid:
        yield from ("", _RULE, f"Overall: {_number(scores.overall.score)}")
        yield f"Total samples: {scores.samples}, Valid: {scores.valid}, Failed: {scores.samples - scores.valid}"
        yield _RULE


def _figures(scores: BenchScores) -> Iterator[str]:
    counted = sum(domain.valid_only.score is not None for domain in scores.domains.values())
    some = f" ({counted} of {len(scores.domains)} domains have valid rows)" if counted < len(scores.domains) else ""
    yield f"Mean of domains (the paper's figure): {_figure(scores.mean_of_domains)}{some}"
    counts = f"{scores.model_failed} model failed, {scores.unscored} unscored"
    yield f"Mean of domains, model failures as 0: {_figure(scores)} ({counts})"
    yield ""
    yield "95% intervals by trajectory (two are needed):"
    table = [("", "trajectories", "valid rows", "model failures as 0")]
    for name, domain in scores.domains.items():
        table.append((_title(name), str(domain.trajectories), _figure(domain.valid_only), _figure(domain)))
    trajectories = sum(domain.trajectories for domain in scores.domains.values())
    table.append(("All rows", str(trajectories), _figure(scores.overall), _figure(scores.pooled)))
    width = max(len(name) for name, *_ in table)
    yield from (f"  {name:<{width}}  {count:>12}  {valid:<24}  {strict}" for name, count, valid, strict in table)


def _notes(scores: BenchScores) -> Iterator[str]:
    notes = [f"{count} {'row' if count == 1 else 'rows'}: {_CAUSES[cause]}" for cause, count in scores.causes.items()]
    if "unknown" in scores.causes:
        notes.append(
            f"If the network left those empty, the score with model failures as 0 is {_figure(scores.without_unknown)}."
        )
    if len(scores.judges) > 1:
        notes.append(f"The rows were judged by {len(scores.judges)} different models (see `judge_model`).")
    if scores.comparable is False:
        notes.append(NOT_COMPARABLE)
    if notes:
        yield from ("", *notes)
