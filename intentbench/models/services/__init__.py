"""Models that live behind an API. `service` holds what they share; docs/vendors.md, their use."""
