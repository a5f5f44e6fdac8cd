"""Grade one notebook.

A run has three processes. The `engine` rebuilds the submission and supervises the other two:
the `examiner`, which runs the instructor's tests, and the `student`, which runs the student's
code. They exchange plain data only.
"""
