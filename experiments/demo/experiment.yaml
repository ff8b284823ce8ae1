# The experiment that `autoprompt demo` runs: a small real model on the CPU learns a shell from its logs.
name: demo
data: trajectories.jsonl   # recorded from commands.txt
split: {train: 0.45, validation: 0.25, test: 0.3}
template: seed.md.j2
objective: rules           # no model that runs on a CPU is fit to judge, or to write rules

models:
  world: {model: local/HuggingFaceTB/SmolLM2-360M-Instruct, temperature: 0, max_tokens: 96, stop: "\n\n"}

search:
  notes: true
  notes_chars: 2000
  demonstrations: {fixed: 1, retrieved: 0}

budget:
  evaluations: 300
