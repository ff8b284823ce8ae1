budget:
  evaluations: 200
data: data.jsonl
models:
  judge:
    base_url: http://127.0.0.1:40861/v1
    concurrency: 2
    max_tokens: 400
    model: judge
  world:
    base_url: http://127.0.0.1:40861/v1
    concurrency: 2
    max_tokens: 400
    model: world
search:
  ideas:
  - Explain the output at length.
  notes: false
template: seed.txt
tracking:
  mlflow: false
