"""Finds the intents that a bot lacks in its log. `docs/traffic-method.md` gives the method."""
