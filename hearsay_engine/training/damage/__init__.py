"""Class-blind damage: what rooms, editors, suppressors and lines do to real and synthetic speech alike."""
