budget:
  evaluations: 200
calibration:
  cases: 2
  labels: labels.csv
  tune_for: labels
data: data.jsonl
models:
  judge:
    base_url: http://127.0.0.1:38711/v1
    concurrency: 2
    max_tokens: 400
    model: lenient
  optimizer:
    base_url: http://127.0.0.1:38711/v1
    concurrency: 2
    max_tokens: 400
    model: optimizer
  world:
    base_url: http://127.0.0.1:38711/v1
    concurrency: 2
    max_tokens: 400
    model: world
search:
  rounds: 1
template: seed.txt
tracking:
  mlflow: false
