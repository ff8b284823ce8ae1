"""One run on many workers. Each follows the whole run, and they divide the calls of each step."""
