# Factuality is half of the score.
extends: web
weights: {factuality: 4}
