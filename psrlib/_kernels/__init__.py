"""Compiled loops, tuned for speed. The modules that call them say what they compute."""
