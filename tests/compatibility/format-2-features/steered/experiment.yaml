budget:
  evaluations: 200
data: data.jsonl
models:
  judge:
    base_url: http://127.0.0.1:33861/v1
    concurrency: 2
    max_tokens: 400
    model: judge
  world:
    base_url: http://127.0.0.1:33861/v1
    concurrency: 2
    max_tokens: 400
    model: world
protect:
  samples:
  - 93105dd62f1cc2b9:1
recommend: likely
search:
  ideas:
  - text: The upper command prints its word in capitals.
    when:
    - upper
  - text: The count command prints a length.
    when:
    - count
  - Always apologise before the output.
  - Be mindful of the environment.
  notes: false
template: seed.txt
tracking:
  mlflow: false
