"""What every stage speaks of: rows, the rule for a threshold, verdicts and errors."""
