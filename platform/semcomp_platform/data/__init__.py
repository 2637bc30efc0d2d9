"""Users' tables, public data, folders of shards, and the columns that are derived from them."""
