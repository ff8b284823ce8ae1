"""The `autoprompt` command. Command files import the library inside their functions, so that help is instant."""

import atexit
import gc
import io
import logging
import sys
from typing import Any

import click

from autoprompt.cli import bench, data, export, project, results, rubric, runs, simulate
from autoprompt.errors import AutoPromptError, LimitReachedError

INTERRUPTED = 130


# In the order in which a user meets them.
_FILES = (project, runs, results, data, rubric, export, simulate, bench)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AutoPromptError as error:
            click.echo(str(error) if isinstance(error, LimitReachedError) else f"Error: {error}", err=True)
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            click.echo("Interrupted. Finished calls are kept: the same command resumes.", err=True)
            ctx.exit(INTERRUPTED)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since the progress bar swaps the stream to print above itself.
        print(record.getMessage(), file=sys.stderr)


@click.group(
    "autoprompt",
    cls=_Commands,
    commands=[command for file in _FILES for command in file.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="agentworld-autoprompt")
def main() -> None:
    """Tune the system prompts of language world models, and know whether the gain is real."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that is not UTF-8 must not lose a run its summary
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(100_000)  # a large run holds millions of small objects, and few cycles
    atexit.register(gc.freeze)  # nor need they be looked through once more
    logger = logging.getLogger("autoprompt")
    logger.handlers, logger.level = [_ToStandardError()], logging.INFO
