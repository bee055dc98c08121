"""The basic types that every other package uses: rows, thresholds, verdicts and errors."""
