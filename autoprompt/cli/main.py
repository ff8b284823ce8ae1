"""The `autoprompt` command. Command files import the library inside their functions, so that help is instant."""

import importlib
import logging
import pkgutil
import sys
from pathlib import Path
from typing import Any

import click

from autoprompt.errors import AutoPromptError

INTERRUPTED = 130


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AutoPromptError as error:
            click.echo(f"{'Paused' if error.exit_status == 3 else 'Error'}: {error}", err=True)
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            click.echo("Interrupted. Finished calls are kept: the same command resumes.", err=True)
            ctx.exit(INTERRUPTED)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since the progress bar swaps the stream to print above itself.
        print(record.getMessage(), file=sys.stderr)


@click.group("autoprompt", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agentworld-autoprompt")
def main() -> None:
    """Tune the system prompts of language world models, and know whether the gain is real."""
    logger = logging.getLogger("autoprompt")
    logger.handlers, logger.level = [_ToStandardError()], logging.INFO


for _module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if _module.name != "main":
        for _command in getattr(importlib.import_module(f"autoprompt.cli.{_module.name}"), "COMMANDS", ()):
            main.add_command(_command)
