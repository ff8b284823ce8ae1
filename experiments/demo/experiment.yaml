# The experiment that `autoprompt demo` runs: small real models on the CPU, from a one-line prompt.
name: demo
data: trajectories.jsonl   # recorded from commands.txt
template: seed.md.j2
rubric: compact
objective: hybrid

judging:
  expected_value: true     # a judge this small ranks far better by its digits' probabilities

models:
  world: {model: local/HuggingFaceTB/SmolLM2-360M-Instruct, max_tokens: 64, stop: "\n\n"}
  judge: {model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct, max_tokens: 64}
  optimizer: {model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct, max_tokens: 128}

search:
  objective: rules         # the judge is the slow part, so it is kept for the critiques and the verdict
  rounds: 1
  context_chars: 800
  demonstrations: {fixed: 3, retrieved: 0}

budget:
  evaluations: 360         # 200 of them are the final test
