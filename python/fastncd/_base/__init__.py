"""Checks and helpers that every other layer uses."""
