"""Travel topics and destination prediction."""
