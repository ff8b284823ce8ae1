"""`infer`, `judge` and `score`: AgentWorldBench, with the flags of its reference script."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autoprompt.cli.options import COUNT, PATH, json_flag, stacked
from autoprompt.errors import RunError

if TYPE_CHECKING:
    from autoprompt.bench.score import BenchScores
    from autoprompt.models.settings import ModelSpec

_URL_HELP = "An OpenAI-compatible address, such as http://localhost:8000/v1. Repeat it for replicas."

_PASS_FLAGS = (
    ("--output-dir", PATH, "./results", "Takes the rows, and the ledger that resumes the run."),
    ("--max-tokens", COUNT, 32768, "The longest reply, thinking included. It is fitted to the server's limit."),
    ("--temperature", click.FloatRange(0, math.inf, max_open=True), 0.6, "The sampling temperature."),
    ("--concurrency", COUNT, 32, "Calls in flight at most, over all replicas."),
)
_pass_options = stacked(
    *(
        click.option(flag, type=kind, default=value, show_default=True, help=text)
        for flag, kind, value, text in _PASS_FLAGS
    )
)


@click.command("infer")
@click.option("--data-dir", type=PATH, required=True, help="The folder of <domain>_test.jsonl files.")
@click.option("--model-base-url", multiple=True, required=True, help=_URL_HELP)
@click.option("--model-name", required=True, help="The world model, as its server names it.")
@click.option("--model-api-key", default="EMPTY", show_default=True, help="The server's key. It is never stored.")
@_pass_options
@json_flag
def infer_command(
    data_dir: Path,
    model_base_url: tuple[str, ...],
    model_name: str,
    model_api_key: str,
    output_dir: Path,
    as_json: bool,
    **settings: Any,
) -> None:
    """Predict each AgentWorldBench row, into predictions.jsonl."""
    import asyncio

    from autoprompt.bench.infer import infer

    spec = _spec(model_name, model_base_url, settings, "world")
    result = asyncio.run(infer(data_dir, spec, output_dir, api_key=model_api_key, progress=True))
    click.echo(f"Wrote {result.samples} rows to {result.predictions}. {result.usage.describe()}", err=True)
    if as_json:
        click.echo(result.model_dump_json(indent=2))
    _require_coverage(result.coverage, "got a reply", "The same command tries the rest again.")


@click.command("judge")
@click.option("--predictions", type=PATH, required=True, help="The predictions.jsonl that `infer` wrote.")
@click.option("--judge-base-url", multiple=True, required=True, help=_URL_HELP)
@click.option("--judge-model", required=True, help="The judge, as its server names it.")
@click.option("--judge-api-key", help="The server's key. It is never stored.  [default: $OPENAI_API_KEY, else EMPTY]")
@_pass_options
@click.option("--max-retries", type=COUNT, default=3, show_default=True, help="Attempts, in all, at a readable reply.")
@click.option(
    "--reference-repo",
    type=PATH,
    help="A checkout of Qwen-AgentWorld, for the official judge prompts. Without it, scores differ from the paper's.",
)
@json_flag
def judge_command(
    predictions: Path,
    judge_base_url: tuple[str, ...],
    judge_model: str,
    judge_api_key: str | None,
    output_dir: Path,
    max_retries: int,
    reference_repo: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Judge each prediction, into judged.jsonl, and print the scores."""
    import asyncio

    from autoprompt.bench.judge import judge

    spec = _spec(judge_model, judge_base_url, settings, "judge")
    key = judge_api_key or os.environ.get("OPENAI_API_KEY") or "EMPTY"
    result = asyncio.run(
        judge(
            predictions,
            spec,
            output_dir,
            api_key=key,
            attempts=max_retries,
            reference_repo=reference_repo,
            progress=True,
        )
    )
    click.echo(f"Wrote {result.samples} rows to {result.judged}. {result.usage.describe()}", err=True)
    _print_scores(result, as_json)
    _require_coverage(result.coverage, "have a score", "The notes above say what to run again.")


@click.command("score")
@click.option("--predictions", type=PATH, required=True, help="The judged.jsonl that `judge` wrote.")
@json_flag
def score_command(predictions: Path, as_json: bool) -> None:
    """Print the scores in a judged.jsonl."""
    from autoprompt.bench.score import score

    _print_scores(score(predictions), as_json)


def _spec(model: str, urls: tuple[str, ...], settings: dict[str, Any], role: str) -> "ModelSpec":
    from pydantic import ValidationError

    from autoprompt.bench.passes import FLAGS
    from autoprompt.models.settings import ModelSpec

    try:
        return ModelSpec(model=model, base_url=urls, **settings)
    except ValidationError as error:
        fault = error.errors()[0]
        flag = FLAGS[role].get(str(fault["loc"][0])) if fault["loc"] else None
        raise click.BadParameter(fault["msg"].removeprefix("Value error, "), param_hint=flag) from None


def _print_scores(scores: "BenchScores", as_json: bool) -> None:
    from autoprompt.bench.layout import render_scores
    from autoprompt.run.folder import to_json

    click.echo(to_json(scores).rstrip() if as_json else render_scores(scores))


def _require_coverage(coverage: float, what: str, cure: str) -> None:
    from autoprompt.run.verdict import LEAST_COVERAGE

    if coverage < LEAST_COVERAGE:
        raise RunError(f"Only {coverage:.1%} of the rows {what}, and {LEAST_COVERAGE:.0%} are needed. {cure}")


COMMANDS = (infer_command, judge_command, score_command)
