"""Start, confine, meter and talk to the processes in which notebooks run."""
