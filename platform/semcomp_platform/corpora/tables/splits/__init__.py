"""Which split each row of a user's table goes to."""
