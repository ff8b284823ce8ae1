"""`optimize`: tuning each domain's prompt."""
