"""Published data, fetched from the Hub and GitHub."""
