budget:
  evaluations: 150
data: data.jsonl
models:
  judge:
    base_url: http://127.0.0.1:40301/v1
    concurrency: 2
    max_tokens: 400
    model: judge
  optimizer:
    base_url: http://127.0.0.1:40301/v1
    concurrency: 2
    max_tokens: 400
    model: optimizer
  world:
    base_url: http://127.0.0.1:40301/v1
    concurrency: 2
    max_tokens: 400
    model: world
search:
  ideas:
  - Always apologise before the output.
  rounds: 2
template: terminal
tracking:
  mlflow: false
