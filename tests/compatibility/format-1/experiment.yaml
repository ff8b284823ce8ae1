budget:
  evaluations: 150
data: data.jsonl
models:
  judge:
    base_url: http://127.0.0.1:39597/v1
    model: judge
  optimizer:
    base_url: http://127.0.0.1:39597/v1
    model: optimizer
  world:
    base_url: http://127.0.0.1:39597/v1
    model: world
rubric: rubric.yaml
search:
  ideas:
  - Always apologise before the output.
  rounds: 2
sweep:
  temperature:
  - 0
  - 1
  templates:
  - seed
  - full.txt
template: seed.txt
tracking:
  mlflow: false
