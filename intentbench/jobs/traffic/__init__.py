"""Measures a bot on its live traffic. `docs/traffic.md` gives the method."""
