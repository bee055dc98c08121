"""The gate: checks a bot against its baseline and its floors. See `docs/gate-method.md`."""
