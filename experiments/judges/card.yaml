# Report cards for two small judges, on a CPU:
#   autoprompt rubric calibrate experiments/judges/card.yaml
name: smollm2-judges
data: [../terminal/trajectories.jsonl, metadata.jsonl]
rubric: compact
template: world.md.j2
judging: {expected_value: true}
models:
  judge:
    - {model: local/HuggingFaceTB/SmolLM2-360M-Instruct, max_tokens: 80}
    - {model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct, max_tokens: 80}
  world: {model: local/HuggingFaceTB/SmolLM2-360M-Instruct, max_tokens: 64, stop: "\n\n"}  # for the Turing test
calibration: {cases: 7}
