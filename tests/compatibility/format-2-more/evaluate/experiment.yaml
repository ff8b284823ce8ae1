budget:
  evaluations: 400
data: data.jsonl
models:
  judge:
    base_url: http://127.0.0.1:39671/v1
    concurrency: 2
    max_tokens: 400
    model: judge
  world:
    base_url: http://127.0.0.1:39671/v1
    concurrency: 2
    max_tokens: 400
    model: world
search:
  demonstrations:
    fixed: 0
    retrieved: 0
  ideas:
  - The upper command prints its word in capitals.
  - The count command prints a length.
  - Always apologise before the output.
  - Be mindful of the environment.
template: seed.txt
tracking:
  mlflow: false
