"""Checks scores against their floors and targets."""
