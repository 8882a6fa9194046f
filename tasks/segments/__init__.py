"""Rider segments."""
