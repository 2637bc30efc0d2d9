"""Where public data comes from: the catalog, downloads, the mirror and the Hub."""
