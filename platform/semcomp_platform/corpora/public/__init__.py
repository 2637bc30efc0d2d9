"""The papers' corpora, and others in their formats."""
