"""From the text of dates and clock times to instants."""
