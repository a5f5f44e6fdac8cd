"""Make the student version of a notebook, as `nbgrader generate_assignment` does."""

from pathlib import Path

from psrgrade.errors import GraderError, Status


def student_notebook(source: Path) -> str:
    """The notebook at `source` without its solutions, hidden tests, mark schemes or outputs."""
    # These take seconds to import, and `psrgrade list` needs neither.
    import nbformat
    from nbgrader import preprocessors
    from nbgrader.nbgraderformat import ValidationError
    from nbgrader.nbgraderformat.common import SchemaMismatchError

    # The steps of generate_assignment that need no course directory or gradebook.
    steps = [
        preprocessors.CheckCellMetadata,
        preprocessors.LockCells,
        preprocessors.ClearSolutions,
        preprocessors.ClearOutput,
        preprocessors.ClearHiddenTests,
        preprocessors.ClearMarkScheme,
        preprocessors.ComputeChecksums,
    ]
    try:
        notebook = nbformat.reads(source.read_text(encoding="utf-8-sig"), as_version=4)
        for step in steps:
            notebook, _ = step().preprocess(notebook, {})
    except (RuntimeError, ValueError, ValidationError, SchemaMismatchError) as error:
        raise GraderError(
            f"{source} is not a valid nbgrader source notebook: {error}", Status.BROKEN_ASSIGNMENT
        ) from None
    notebook.metadata.pop("widgets", None)  # saved widget state is output too
    return nbformat.writes(notebook) + "\n"
