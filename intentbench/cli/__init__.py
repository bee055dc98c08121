"""The commands. Each imports the API when it runs, so that `--help` answers at once."""
