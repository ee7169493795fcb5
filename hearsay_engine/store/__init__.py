"""Everything that Hearsay remembers, and all of its SQL."""
