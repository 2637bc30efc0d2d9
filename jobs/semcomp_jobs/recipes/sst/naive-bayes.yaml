format_version: 1
description: Naive Bayes over single words, on the Stanford Sentiment Treebank.
corpus: sst
words: none
encoder: {name: ngrams, order: 1}
task: {name: naive-bayes}
search:
  encoder: {binary: [false, true]}
  task: {smoothing: {low: 0.1, high: 10, log: true}, shortest_phrase: [1, 2, 5, null]}
presets:
  paper: {encoder: {binary: false}, task: {smoothing: 1, shortest_phrase: 1}}
