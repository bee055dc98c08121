"""The default intent classifier of Rasa 1.10: count features under DIET."""
