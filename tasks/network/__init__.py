"""The station network, points of interest, graphs and communities."""
