"""`python -m semcomp_jobs` is the `semcomp` command."""

from semcomp_jobs.cli import main

main()
