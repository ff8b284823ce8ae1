# Factuality is half of the score.
extends: android
weights: {factuality: 4}
