# Factuality is half of the score.
extends: search
weights: {factuality: 4}
