"""The package as users get it, run outside the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import yaml

from tests.support.server import ScriptedServer
from tests.support.world import judge, proposal

ROOT = Path(__file__).parents[2]


def respond(body):
    if body["model"] == "world":
        return "<predicted_observation>WRONG</predicted_observation>"
    return judge(body) if body["model"] == "judge" else proposal("Answer as the tool would.")


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True, capture_output=True)
    return str(next(folder.glob("*.whl")))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.services
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_package_runs_with_its_built_in_content(tmp_path, source):
    home, project = tmp_path / "env", tmp_path / "project"
    venv.create(home)
    install = [sys.executable, "-m", "pip", "--python", home / "bin" / "python", "install", "--no-deps"]
    subprocess.run([*install, source(tmp_path / "dist")], check=True, capture_output=True)
    # The dependencies are borrowed. A folder added this way has its own .pth files ignored, so the checkout is unseen.
    (site,) = home.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    project.mkdir()

    def run(*command):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(home) in run(home / "bin" / "python", "-c", "from autoprompt.files import BUILTIN; print(BUILTIN)")
    autoprompt = home / "bin" / "autoprompt"
    run(autoprompt, "init", "--domain", "search")
    with ScriptedServer(respond) as server:
        experiment = yaml.safe_load((project / "experiment.yaml").read_text())
        experiment["models"] = {role: {"model": role, "base_url": server.url} for role in experiment["models"]}
        experiment |= {"template": "search", "budget": {"evaluations": 300}}
        (project / "experiment.yaml").write_text(yaml.safe_dump(experiment))
        run(autoprompt, "check", "experiment.yaml")
        result = json.loads(run(autoprompt, "optimize", "experiment.yaml", "--out", "run", "--json"))
    assert (result["status"], result["domains"]["search"]["verdict"]) == ("complete", "inconclusive")
    assert all((project / "run" / file).is_file() for file in ("report.html", "mlflow.db", "optuna.log"))
