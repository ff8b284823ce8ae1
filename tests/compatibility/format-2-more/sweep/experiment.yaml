budget:
  evaluations: 220
data: data.jsonl
models:
  judge:
    base_url: http://127.0.0.1:33509/v1
    concurrency: 2
    max_tokens: 400
    model: judge
  world:
    base_url: http://127.0.0.1:33509/v1
    concurrency: 2
    max_tokens: 400
    model: world
objective: rules
search: {}
sweep:
  sections:
  - counting
  - padding
  trials: 10
  variables:
    rule:
    - ''
    - The upper command prints its word in capitals.
    - Always apologise before the output.
template: seed.md.j2
tracking:
  mlflow: false
variables:
  rule: ''
