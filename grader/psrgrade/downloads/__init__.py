"""Read what a course site exports: whose each file is, and who is in the class."""
