"""The gate: checks a bot against its baseline and its floors. `docs/gate.md` gives the rules."""
