"""AgentWorldBench rows and a checkout's layout, made up for tests. No wording here is the official one."""

import json

from click.testing import CliRunner

from autoprompt.cli.main import main

MARKER = "**Environment Observation:**"
DIMENSIONS = ("format", "factuality", "consistency", "realism", "quality")
USER_PROMPT = "\n{context}|{world_model_input}|{predicted_observation}|{ground_truth}|{{as is}}\n"


def make_row(name="a", turn=1, task="terminal", total=None, **fields):
    actions = [f"### Turn {n}\n**Action:**\n```\n{name} {n}\n```" for n in range(1, (total or turn) + 1)]
    return {
        "task": task,
        "id": name,
        "system_str": f"You are {task}.",
        "prompt": [f"{action}\n\nAnswer in tags." for action in actions],
        "response": [f"{MARKER}\nreal {name} {n}\n" for n in range(1, len(actions) + 1)],
        "current_prompt": actions[turn - 1],
        "turn_idx": turn,
        "total_turns": len(actions),
    } | fields


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def make_checkout(folder, source=f"JUDGE_USER_PROMPT = {USER_PROMPT!r}\n", domains=("terminal", "mcp")):
    configs = folder / "eval" / "lwm_eval_utils" / "task_configs.py"
    configs.parent.mkdir(parents=True)
    configs.write_text(source)
    for domain in domains:
        (folder / "prompts" / domain).mkdir(parents=True)
        (folder / "prompts" / domain / "judge_system_prompt.txt").write_text(f" Judge {domain} {{x}}.\n\n")
    return folder


def judgement(score=4, **scores):
    body = {
        "strengths": ["fine"],
        "weaknesses": ["off, word: here"],
        "scores": dict.fromkeys(DIMENSIONS, score) | scores,
    }
    return f"Thinking.\n<final_evaluation>\n```json\n{json.dumps(body)}\n```\n</final_evaluation>"


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
