"""Scoring in other processes, on this machine or in a cluster."""
