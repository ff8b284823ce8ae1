from click.testing import CliRunner

from autoprompt.cli.main import main


def invoke(*words, **options):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False, **options)
