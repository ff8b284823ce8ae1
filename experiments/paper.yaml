# The set-up of the Qwen-AgentWorld paper: in each of seven domains, twelve styles tuned for ten rounds each.
# The example sets only show the mechanics, and android's is synthetic. Replace them with your own logs.
name: paper
data:
  - mcp/trajectories.jsonl
  - search/trajectories.jsonl
  - terminal/trajectories.jsonl
  - swe/trajectories.jsonl
  - android/trajectories.jsonl
  - web/trajectories.jsonl
  - os/trajectories.jsonl
models:
  world:
    model: Qwen/Qwen-AgentWorld-35B-A3B
    base_url: http://localhost:8000/v1  # your vLLM server
    concurrency: 64
    max_tokens: 32768  # with the temperature, as in the reference script
    temperature: 0.6
  judge: {model: openai/gpt-5.2, max_tokens: 8192}  # any LiteLLM model; this one reads OPENAI_API_KEY
  optimizer: {model: anthropic/claude-sonnet-4-6, max_tokens: 16384}  # proposes the edits; reads ANTHROPIC_API_KEY
search:
  rounds: 10
  styles:
    - concise
    - verbose
    - demonstration-heavy
    - checklist
    - procedure
    - specification
    - state-machine
    - persona
    - contrastive
    - format-first
    - questions-and-answers
    - encyclopedic
budget:
  evaluations: 117600  # 1,400 for each of 7 domains × 12 styles
  usd: 100  # the run pauses here; raise it and run the same command to go on
