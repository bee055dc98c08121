"""Finds faults in labelled data. `docs/audit.md` describes each kind."""
