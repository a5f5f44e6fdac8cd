"""Write grades.csv, the feedback pages and the report from the records and the gradebook."""

from psrgrade.course.folder import GRADED, Course, write
from psrgrade.course.gradebook import Gradebook
from psrgrade.notebook.assignment import Assignment
from psrgrade.notebook.cells import read_cells
from psrgrade.publishing import feedback, report


def publish(course: Course, assignment: Assignment, book: Gradebook, ignored: list[str]) -> str:
    """Return the report. grades.csv covers every assignment that was graded into the folder."""
    rows = []
    for name in course.assignments():
        most, earned = book.max_points(name), book.points(name)
        for student, record in course.records(name).items():
            rows.append(report.row(name, most, record, earned[student]))
    write(course.grades, report.table(rows))

    name = assignment.name
    records, earned, comments = course.records(name), book.points(name), book.comments(name)
    for student, record in records.items():
        marked = read_cells(course.notebook(name, student)) if record.status == GRADED else []
        page = feedback.page(assignment, record, marked, earned[student], comments[student])
        write(course.feedback(name, student), page)
    summary = report.summary(assignment, records, earned, ignored)
    write(course.report(name), summary + "\n")
    return summary
