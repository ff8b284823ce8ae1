"""What a release gave users keeps working. `format-1/` was made once, against a scripted server: never edit it."""

import json
import shutil
from pathlib import Path

import pytest

import autoprompt
from autoprompt.scoring.rubric import load_rubric
from tests.compatibility.surface import PROMISED, surface
from tests.support.stored_runs import holds

STORED = Path(__file__).with_name("format-1")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(STORED, tmp_path / "project")


def test_no_public_name_is_gone():
    assert sorted(set(PROMISED.read_text().splitlines()) - surface()) == []


@pytest.mark.parametrize("command", ["optimize", "sweep"])
def test_a_stored_run_opens_and_replays(project, command):
    run = project / command
    stored = json.loads((run / "result.json").read_text())
    assert holds(autoprompt.load_result(run).model_dump(mode="json"), stored)
    assert len(autoprompt.load_table(run, "samples")) == 2 * stored["domains"]["terminal"]["samples"]
    assert "improved" in autoprompt.report(run).read_text().lower()
    prompt = (run / stored["domains"]["terminal"]["prompt_file"]).read_text()
    (run / "result.json").unlink()
    shutil.rmtree(run / "prompts")
    replayed = getattr(autoprompt, command)(project / "experiment.yaml", run, replay=True)
    assert holds(replayed.model_dump(mode="json"), stored)
    assert (run / replayed.domains["terminal"].prompt_file).read_text() == prompt


def test_a_stored_rubric_keeps_its_hash(project):
    stored = json.loads((project / "optimize" / "result.json").read_text())
    assert load_rubric(str(project / "rubric.yaml")).hash == stored["domains"]["terminal"]["rubric_hash"]


def test_a_run_from_a_newer_format_is_refused_whole(project):
    manifest = project / "optimize" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 1000}))
    with pytest.raises(autoprompt.InputError, match="Upgrade"):
        autoprompt.load_result(project / "optimize")
