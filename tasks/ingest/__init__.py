"""From files as systems export them to validated canonical tables."""
