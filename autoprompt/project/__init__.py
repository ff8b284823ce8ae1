"""`init` and `check`: starting a project, and trying it before it costs anything."""
