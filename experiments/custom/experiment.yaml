# Tunes an ordinary system prompt on a table of inputs and expected outputs.
# The table is SYNTHETIC: its support tickets are model-written and model-labelled.
name: tickets
kind: task  # a request is the prompt and one input, as your application would send them
data: tickets.csv  # the columns `input` and `output` are found by name
domain: tickets  # any name of your own
template: prompt.txt
metric: json_equal  # or exact_match, normalized_match, token_f1, number, or your own as FILE.py:FUNCTION
objective: metric  # with models.judge, `rubric` or `hybrid` would score by the next line too
rubric: task  # or a judge's prompt of your own, as a text file
models:
  world: {model: openai/gpt-5.2, max_tokens: 8192}  # the model that runs the prompt: any of LiteLLM's, or a base_url
  optimizer: {model: anthropic/claude-sonnet-4-6, max_tokens: 16384}  # proposes the edits; reads ANTHROPIC_API_KEY
search:
  rounds: 5  # times the optimizer is asked, at most
  ideas: ["A ticket is urgent only if money was lost, work is blocked or an account is at risk."]  # tested like any edit
budget: {evaluations: 600, usd: 10}  # hard limits, the final test included
