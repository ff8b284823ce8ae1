# Which template, how many demonstrations and what temperature, for which model?
# Set the models, then run `autoprompt check` and `autoprompt sweep` on this file.
name: terminal-sweep
data: terminal/trajectories.jsonl  # replace with your own logs: a file, folder or glob
template: terminal  # with models.world, this is the baseline that the winner must beat
models:
  world:
    model: Qwen/Qwen-AgentWorld-35B-A3B
    base_url: http://localhost:8000/v1  # your vLLM server
    concurrency: 64
    max_tokens: 32768  # with the temperature, as in the reference script
    temperature: 0.6
  judge: {model: openai/gpt-5.2}  # any LiteLLM model; this one reads OPENAI_API_KEY
sweep:
  templates: [seed, custom]  # built-in names or files; `seed` is the template above
  sections: [actions]  # each is tried on and off
  demonstrations: [0, 2, 4]
  temperature: {low: 0, high: 1, step: 0.25}
  models:
    - Qwen/Qwen-AgentWorld-35B-A3B  # a bare name takes its other keys from models.world
    - {model: Qwen/Qwen3-8B, base_url: "http://localhost:8001/v1"}
  sampler: tpe  # or random, or grid
  trials: 24
  pareto: true  # also report the trials that give the most score for their tokens
budget: {evaluations: 3000, usd: 40}  # hard limits, the final test included
# storage: postgresql://autoprompt@db.example.com/autoprompt  # lets other hosts join; the password goes in PGPASSWORD
