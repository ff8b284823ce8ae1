# Factuality is half of the score.
extends: custom
weights: {factuality: 4}
