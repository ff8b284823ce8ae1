"""Write the script that the demo's data is recorded from: file and git commands that each report in their own words."""

import random

from scripts.examples.example_set import EXPERIMENTS

SESSIONS, TURNS = 100, 3
SLIPS = 0.12
"""How often a command names a file that is not there."""
WORDS = """
agenda backup budget cache chart client draft export figure guide index invoice ledger letter manual memo notes
order photo plan poster recipe report roster sample script sketch stock survey theme ticket video
""".split()  # noqa: SIM905
ENDINGS = ("txt", "md", "csv", "log", "py")
HEADER = """# Written by scripts/examples/write_demo_script.py. To record it again:
#   autoprompt data record terminal commands.txt -o trajectories.jsonl
"""


def session(rng: random.Random) -> str:
    words = iter(rng.sample(WORDS, len(WORDS)))

    def new_file() -> str:
        return f"{next(words)}.{rng.choice(ENDINGS)}"

    files = [new_file() for _ in range(TURNS)]
    lines = [
        f"@state A git repository with {', '.join(sorted(files))}.",
        f"@setup touch {' '.join(files)} && git init -q -b main && git add {' '.join(files)}",
        "@setup git -c user.name=Dev -c user.email=dev@example.com commit -qm Start",
    ]
    # Each turn has a file of its own, which no earlier turn has moved.
    for file in files:
        old = new_file() if rng.random() < SLIPS else file
        commands = (
            f"cp -v {old} {new_file()}",
            f"mv -v {old} {new_file()}",
            f"rm -v {old}",
            f"chmod -v 600 {old}",
            f"git rm {old}",
            f"ln -sv {file} {next(words)}",
            f"mkdir -v {next(words)}",
            f"git switch -c {next(words)}",
        )
        lines.append(rng.choice(commands))
    return "\n".join(lines)


if __name__ == "__main__":
    rng = random.Random(0)
    script = "\n\n".join(session(rng) for _ in range(SESSIONS))
    (EXPERIMENTS / "demo" / "commands.txt").write_text(f"{HEADER}\n{script}\n", "utf-8")
