# Factuality is half of the score.
extends: swe
weights: {factuality: 4}
