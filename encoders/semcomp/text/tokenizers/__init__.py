"""The tokenizers other than the Treebank's, which is in `semcomp.text.tokens`."""
