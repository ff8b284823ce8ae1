# A report card for SmolLM3-3B, on a CPU:
#   autoprompt rubric calibrate experiments/judges/smollm3.yaml
name: smollm3-judge
data: [../terminal/trajectories.jsonl, metadata.jsonl]
rubric: compact
judging: {expected_value: true}
models:
  judge:
    model: local/HuggingFaceTB/SmolLM3-3B
    max_tokens: 80
    concurrency: 1
    extra_body: {chat_template_kwargs: {enable_thinking: false}}
calibration: {cases: 7}
