"""The docs' links lead somewhere, their commands and files are valid, and their guides run."""

import json
import re
import shlex
from pathlib import Path

import click
import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from autoprompt import Experiment
from autoprompt.cli.main import main
from autoprompt.experiment import experiment_schema
from autoprompt.prompts.parsing import parse_template
from autoprompt.prompts.template import VARYING
from autoprompt.scoring.rubric import load_rubric
from scripts.reference import FOLDER, pages
from tests.support.server import ScriptedServer
from tests.support.world import judge, proposal, system_of, trajectories, write_lines

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("reports/*.md")]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    split = [shlex.split(line, comments=True) for line in lines]
    return [words[words.index("autoprompt") + 1 :] for words in split if "autoprompt" in words[:-1]]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_references_are_current():
    for name, text in pages().items():
        assert (FOLDER / name).read_text() == text, "Run `python -m scripts.reference`."


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_commands_and_files_are_valid(page, tmp_path):
    for words in commands(page):
        command = main
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words)
    for text in blocks(page, "yaml"):
        if "extends" in (keys := yaml.safe_load(text)):
            (tmp_path / "rubric.yaml").write_text(text)
            assert load_rubric(str(tmp_path / "rubric.yaml")).dimensions
        else:
            Experiment.model_validate({"data": "data.jsonl"} | keys)
    for text in blocks(page, "jinja"):
        assert parse_template(text).render(dict.fromkeys((*VARYING, "domain"), "filled"))


def test_editors_accept_every_shipped_experiment_and_refuse_an_unknown_key():
    validator = jsonschema.Draft202012Validator(json.loads(experiment_schema()))
    shipped = [yaml.safe_load(path.read_text()) for path in ROOT.glob("experiments/**/*.yaml")]
    assert len(shipped) > 10
    for experiment in shipped:
        validator.validate(experiment)
    assert not validator.is_valid({"data": "a", "search": {"round": 1}})


def test_the_shell_completes_commands_and_flags():
    def complete(*words):
        variables = {"_AUTOPROMPT_COMPLETE": "bash_complete", "COMP_WORDS": " ".join(("autoprompt", *words))}
        return CliRunner().invoke(main, env=variables | {"COMP_CWORD": str(len(words))}).stdout.split()

    assert complete("opt") == ["plain,optimize"]
    assert complete("rubric", "calibrate", "--reu") == ["plain,--reuse"]


def respond(body):
    """Any change to the seed makes the world model right, as far as the scripted judge can tell."""
    if body["model"] == "optimizer":
        return proposal("Answer as the tool would.")
    if body["model"] == "judge":
        return judge(body)
    tuned = re.search("Be short|example from", system_of(body))
    return f"<predicted_observation>{'fine' if tuned else 'WRONG'}</predicted_observation>"


def use_models(server, keys):
    roles = {role: {"model": role, "base_url": server.url} for role in keys["models"]}
    Path("experiment.yaml").write_text(yaml.safe_dump(keys | {"models": roles, "tracking": {"mlflow": False}}))


def run(words):
    done = CliRunner().invoke(main, words, catch_exceptions=False)
    assert done.exit_code == 0, (words, done.stderr)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ScriptedServer(respond) as running:
        yield running


def merged(page):
    return {key: value for text in blocks(page, "yaml") for key, value in yaml.safe_load(text).items()}


@pytest.mark.parametrize(
    ("guide", "made"), [("judges", "runs/rubric/result.json"), ("sweeps", "runs/sweep/result.json")]
)
def test_the_other_guides_run(server, guide, made):
    page = ROOT / "docs" / f"{guide}.md"
    for folder in ("data", "logs", "prompts"):
        Path(folder).mkdir()
    for file in ("data/terminal.jsonl", "logs/terminal.jsonl"):
        write_lines(Path(file), trajectories(30, turns=1))
    Path("prompts/short.md.j2").write_text("Be short.")
    use_models(server, merged(page))
    for words in commands(page):
        run(words)
    assert json.loads(Path(made).read_text())["status"] == "complete"
    (code,) = blocks(page, "python")
    code = code.replace(
        '"openai/gpt-5.2"}},', f'"judge", "base_url": "{server.url}"}}}}, "tracking": {{"mlflow": False}},'
    )
    exec(code, {})


def test_the_data_commands_run(server):
    Path("logs").mkdir()
    write_lines(Path("logs/mine.jsonl"), trajectories(5))
    for words in commands(ROOT / "docs" / "data.md"):
        run(words)
    assert len(Path("rows/terminal_test.jsonl").read_text().splitlines()) == 15
