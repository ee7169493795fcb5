"""Measurements behind the figures in docs/. Run them from the checkout, on an idle machine."""
