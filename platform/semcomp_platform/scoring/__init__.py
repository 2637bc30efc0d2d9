"""Running evaluations, and keeping their results with what is needed to tell real differences from chance."""
