"""A module for each generated page, whose `blocks` gives its headings, paragraphs and tables."""
