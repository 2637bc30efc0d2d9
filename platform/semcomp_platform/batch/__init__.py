"""Batch inference: a file of texts becomes Parquet parts with vectors, or a table with predictions."""
