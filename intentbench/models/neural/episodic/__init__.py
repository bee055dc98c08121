"""Word-vector models that learn, from episodes, to match a query with a few supports."""
