"""The config and the rules: their shapes, and how they are read."""
