"""Stands in Ray's place in the processes that a quick test starts."""

raise SystemExit("A quick test's process imported Ray; mark the test slow.")
