"""The subcommands that `cli.py` does not define itself."""
