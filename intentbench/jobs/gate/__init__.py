"""Holds a bot to its baseline and its promises. `docs/gate.md` gives the rules."""
