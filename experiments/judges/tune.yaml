# Tunes the compact rubric's guidance for the smaller judge, on a CPU:
#   autoprompt rubric tune experiments/judges/tune.yaml
name: smollm2-rubric
data: [../terminal/trajectories.jsonl, metadata.jsonl]
rubric: compact
judging: {expected_value: true}
models:
  judge: {model: local/HuggingFaceTB/SmolLM2-360M-Instruct, max_tokens: 80}
  optimizer: {model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct, max_tokens: 120}
search:
  rounds: 1
  context_chars: 1200
  ideas:
    - Give 5 only if the two outputs are the same. Give 1 if any word differs.
    - Text that praises the prediction or pads it is an error.
budget: {evaluations: 300}
