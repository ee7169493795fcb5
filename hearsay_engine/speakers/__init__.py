"""Telling voices apart."""
