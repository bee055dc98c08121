"""The registry: TOML entries, validated."""
