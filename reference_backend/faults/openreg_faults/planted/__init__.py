"""Edits of the Python half of the backend, a module for each area."""
