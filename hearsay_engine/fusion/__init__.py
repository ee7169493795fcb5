"""From votes on windows to one probability for a recording."""
