"""One module for each vendor's exports."""
