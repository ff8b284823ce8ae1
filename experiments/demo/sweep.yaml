# Which examples help the demo's model most? On a CPU:
#   autoprompt sweep experiments/demo/sweep.yaml --out runs/sweep
name: demo-sweep
data: trajectories.jsonl
template: seed.md.j2
objective: rules
models:
  world: {model: local/HuggingFaceTB/SmolLM2-360M-Instruct, temperature: 0, max_tokens: 96, stop: "\n\n"}
sweep:
  demonstrations: [0, 2]
  retrieved: [0, 2]
budget: {evaluations: 440}
