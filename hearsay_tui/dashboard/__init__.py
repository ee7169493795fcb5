"""The Textual dashboard. It reads the store and loads no model."""
