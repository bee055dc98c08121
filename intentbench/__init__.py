"""pytest for intent detection."""
