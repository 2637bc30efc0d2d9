"""Trees and DAGs as flat integer arrays, and their schedules."""
