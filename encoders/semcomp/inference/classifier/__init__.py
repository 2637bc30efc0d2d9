"""The head of `table/classify`, from tokens to answers, with neither PyTorch nor SciPy."""
