"""Rhythms, seasonal disorder and outlier days."""
