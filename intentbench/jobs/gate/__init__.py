"""The gate, which fails an edit that makes a bot worse. docs/gate.md gives its reasoning."""
