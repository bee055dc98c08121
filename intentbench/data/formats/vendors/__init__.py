"""The formats that need code. The rest are entries in `registry/formats/`."""
