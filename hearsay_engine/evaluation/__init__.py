"""Measuring errors on labelled audio."""
