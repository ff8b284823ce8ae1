budget:
  evaluations: 200
data: data.jsonl
models:
  judge:
    base_url: http://127.0.0.1:32953/v1
    concurrency: 2
    max_tokens: 400
    model: judge
  optimizer:
    base_url: http://127.0.0.1:32953/v1
    concurrency: 2
    max_tokens: 400
    model: optimizer
  world:
    base_url: http://127.0.0.1:32953/v1
    concurrency: 2
    max_tokens: 400
    model: world
objective: rules
search:
  rounds: 1
  styles:
  - checklist
  - concise
template: seed.txt
tracking:
  mlflow: false
