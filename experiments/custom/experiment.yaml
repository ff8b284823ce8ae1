# Tunes a plain system prompt on a table of inputs and expected outputs: the one-turn case of a custom domain.
# The table is SYNTHETIC: its support tickets are model-written and model-labelled.
name: tickets
data: tickets.csv  # the columns `input` and `output` are found by name
domain: tickets  # any name of your own
template: prompt.txt
rubric: custom  # the general rubric; `autoprompt rubric new` starts one of your own
models:
  world: {model: Qwen/Qwen-AgentWorld-35B-A3B, base_url: "http://localhost:8000/v1", concurrency: 64}  # your vLLM server
  judge: {model: openai/gpt-5.2, max_tokens: 8192}  # any LiteLLM model; this one reads OPENAI_API_KEY
  optimizer: {model: anthropic/claude-sonnet-4-6, max_tokens: 16384}  # proposes the edits; reads ANTHROPIC_API_KEY
search:
  rounds: 5  # times the optimizer is asked, at most
  ideas: ["A ticket is urgent only if money was lost, work is blocked or an account is at risk."]  # tested like any edit
budget: {evaluations: 600, usd: 10}  # hard limits, the final test included
