"""Fitting and evaluating models from labelled audio. Scoring imports nothing from here."""
