# For `python -m benchmarks.real_study`. Put your own endpoints under `models`.
name: terminal
data: ../../experiments/terminal/trajectories.jsonl
split: {train: 0.35, validation: 0.27, test: 0.38}
prompt: |-
  {# turns: plain #}
  You are a Linux terminal. Reply to each action with the screen only.
objective: rules
models:
  world:
    model: local/HuggingFaceTB/SmolLM3-3B
    temperature: 0
    max_tokens: 96
    concurrency: 1
    extra_body: {chat_template_kwargs: {enable_thinking: false}}
  optimizer: {model: optimizer, base_url: "http://localhost:8001/v1", max_tokens: 16384, timeout: 3600}
tracking: {mlflow: false}
