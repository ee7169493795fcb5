"""The HTML report: one file that fetches nothing."""
