"""Models that are reached over HTTP. `service` has their base class; see `docs/vendors.md`."""
