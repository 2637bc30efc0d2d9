"""The one decoder, its vocabulary, and the searches that write with it."""
