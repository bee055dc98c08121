"""The model behind `fast`, `fast-multilingual` and `best`. docs/models.md gives its method."""
