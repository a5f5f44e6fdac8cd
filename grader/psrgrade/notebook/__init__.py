"""Notebooks as data: their cells, an instructor's assignment, and the version handed out."""
