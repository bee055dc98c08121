"""Tables of any kind: first a grid of cells, then its columns, then its utterances."""
