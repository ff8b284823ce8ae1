"""`sweep`: trying a declared space of templates, settings and models."""
