# Factuality is half of the score.
extends: terminal
weights: {factuality: 4}
