"""Texts to words and word pieces in compiled passes, with the results of `BasicTokenizer` and `WordPieces.cut`."""
