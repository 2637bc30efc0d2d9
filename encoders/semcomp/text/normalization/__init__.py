"""What is done to a text before a tokenizer splits it."""
