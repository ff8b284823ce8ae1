"""The gateway, its transports, the embedded engine and the vLLM launcher."""
