"""An experiment, the one loop that trains and predicts it, the cache and the cluster."""
