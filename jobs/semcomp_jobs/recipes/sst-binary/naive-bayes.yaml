extends: sst/naive-bayes
description: Naive Bayes on the Stanford Sentiment Treebank's two classes.
corpus: sst-binary
