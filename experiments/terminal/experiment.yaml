# Tunes the terminal template. Set the models, then run `autoprompt check` and `autoprompt optimize` on this file.
# The example set was recorded from bash.
name: terminal
data: trajectories.jsonl  # replace with your own logs: a file, folder or glob
domain: terminal  # for logs that name none
template: terminal  # a built-in name or your own file
rubric: terminal  # likewise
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
  rounds: 10  # times the optimizer is asked, at most
  ideas: ["Print nothing for a command that succeeds silently."]  # tested like any edit
budget: {evaluations: 1400, usd: 25}  # hard limits, the final test included
