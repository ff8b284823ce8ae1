# Factuality is half of the score.
extends: mcp
weights: {factuality: 4}
