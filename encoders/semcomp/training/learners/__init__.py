"""How each kind of task learns, on whatever machines it is given."""
