"""Measures a bot on its live traffic. `docs/traffic-method.md` gives the method."""
