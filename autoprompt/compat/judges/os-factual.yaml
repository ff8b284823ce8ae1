# Factuality is half of the score.
extends: os
weights: {factuality: 4}
