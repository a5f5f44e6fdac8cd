"""What leaves a course folder: tables, reports, feedback and the files for the course site."""
