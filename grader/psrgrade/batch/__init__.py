"""Grade a class: `update` brings a course folder up to date, and `grading` runs the notebooks."""
