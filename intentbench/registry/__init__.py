"""The registry: the TOML entries that describe datasets, models, gates and the rest."""
