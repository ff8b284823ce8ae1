"""The life of every run, whatever its command: start or resume it, publish it as it goes, finish it, replay it."""
