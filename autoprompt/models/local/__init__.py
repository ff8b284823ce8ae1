"""The embedded CPU engine, which runs `local/` models."""
