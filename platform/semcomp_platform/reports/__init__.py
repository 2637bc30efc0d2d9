"""Results of many models as one page, and as Markdown and CSV."""
