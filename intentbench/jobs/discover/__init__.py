"""Finds the intents that a bot lacks in its log. `docs/traffic.md` gives the method."""
