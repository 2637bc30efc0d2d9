"""Readers of users' own CSV, TSV, JSONL, Parquet and text files."""
