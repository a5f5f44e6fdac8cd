"""Settings for stock nbgrader. Copy this file into an empty folder, and run nbgrader there."""

import os
import sysconfig
from pathlib import Path

from psrgrade import formgrader

c = get_config()  # noqa: F821

# nbgrader looks for the `alembic` command on the path, even if its environment is not activated.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])

c.CourseDirectory.course_id = "predictive-states"
# This fills source/ with the assignments, and puts each rubric beside its answer in Formgrader.
formgrader.install(Path.cwd())

# The figure cells run the student's code on long inputs.
c.Execute.timeout = 300
# No tag skips a test, and a deleted test is put back.
c.Execute.skip_cells_with_tag = ""
c.OverwriteCells.add_missing_cells = True

c.Autograde.sanitize_preprocessors = [
    "nbgrader.preprocessors.ClearOutput",
    "nbgrader.preprocessors.DeduplicateIds",
    "nbgrader.preprocessors.OverwriteKernelspec",
    "psrgrade.stock.RestoreCells",
    "nbgrader.preprocessors.CheckCellMetadata",
]
c.Autograde.autograde_preprocessors = [
    "nbgrader.preprocessors.Execute",
    "psrgrade.stock.ExplicitResults",
    "nbconvert.preprocessors.ClearMetadataPreprocessor",
    "nbgrader.preprocessors.LimitOutput",
    "nbgrader.preprocessors.SaveAutoGrades",
    "nbgrader.preprocessors.AssignLatePenalties",
    "nbgrader.preprocessors.CheckCellMetadata",
]

# By default the feedback page shows the hidden tests.
c.GenerateFeedback.preprocessors = [
    "nbgrader.preprocessors.GetGrades",
    "nbgrader.preprocessors.ClearHiddenTests",
    "nbgrader.preprocessors.ClearMarkScheme",
    "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
]
