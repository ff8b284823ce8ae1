import pytest

from autoprompt.data.rows import BENCHMARK_DOMAINS
from autoprompt.optimize.command import optimize
from tests.support.server import ScriptedServer
from tests.support.world import IDLE, judge, write_experiment

pytestmark = pytest.mark.slow

FOLDERS = (
    "androidcontrol",
    "otel-genai/macos-gui",
    "otel-genai/tau2",
    "otel-genai/terminal-tasks",
    "openhands",
    "openai-responses/hermes-terminal",
    "tagged-chat",
    "webarena-steps",
)


def test_optimize_completes_on_real_logs_of_all_seven_domains(public_data, tmp_path):
    def respond(body):
        return judge(body) if body["model"] == "judge" else "<predicted_observation>WRONG</predicted_observation>"

    with ScriptedServer(respond) as server:
        experiment = write_experiment(
            tmp_path,
            server.url,
            data=[str(public_data / folder) for folder in FOLDERS],
            template=None,
            search={"ideas": [IDLE], "max_turns": 1, "demonstrations": {"fixed": 0, "retrieved": 0}},
        )
        result = optimize(experiment, tmp_path / "run")
    assert (result.status, set(result.domains)) == ("complete", set(BENCHMARK_DOMAINS))
    assert all(domain.verdict == "inconclusive" for domain in result.domains.values())
