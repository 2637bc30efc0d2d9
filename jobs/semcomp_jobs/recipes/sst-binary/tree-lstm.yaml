extends: sst/tree-lstm
description: The Tree-LSTM on the Stanford Sentiment Treebank's two classes, without neutral sentences.
corpus: sst-binary
