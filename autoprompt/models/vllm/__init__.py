"""Starting and ending a vLLM server."""
