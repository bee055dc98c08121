"""Shows and prunes the cache."""
