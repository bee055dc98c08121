"""One training loop, and what it needs: a device, an optimiser, checkpoints and packing."""
