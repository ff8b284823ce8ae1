budget:
  evaluations: 150
data: tickets.csv
kind: task
metric: metric.py:score
models:
  optimizer:
    base_url: http://127.0.0.1:39129/v1
    concurrency: 2
    max_tokens: 400
    model: optimizer
  world:
    base_url: http://127.0.0.1:39129/v1
    concurrency: 2
    max_tokens: 400
    model: world
prompt: You route tickets. Reply with billing, shipping or account.
search:
  rounds: 1
tracking:
  mlflow: false
