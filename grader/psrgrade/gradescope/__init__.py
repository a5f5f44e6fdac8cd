"""An autograder for Gradescope: `package` writes its zip, and `autograder` is what runs there."""
