"""A folder for each job that a user comes for: its logic, its `api` and its `wording`."""
