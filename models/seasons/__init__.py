"""Masks, windows, disorder and outliers, on counts shaped days × bins of the day × locations. NaN is missing."""
