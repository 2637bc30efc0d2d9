format_version: 1
description: The mean of word vectors on the Stanford Sentiment Treebank, a baseline that is blind to order.
corpus: sst
encoder: {name: average, dropout: 0.2}
# A mean cannot tell one word from a sentence, and learning from phrases ruins its accuracy at the roots.
task: {name: classify, phrases: 0}
train:
  batch_size: 32
  epochs: 12
  learning_rate: 0.005
  word_learning_rate: 0.003
  averaging: 0.995
search:
  encoder: {dropout: {low: 0, high: 0.5}}
  train:
    learning_rate: {low: 0.001, high: 0.05, log: true}
    word_learning_rate: {low: 0.001, high: 0.2, log: true}
presets:
  contextual:
    teacher: hf:FacebookAI/roberta-base
    vectors: none
    words: {name: contextual, layers: [7, 8, 9, 10]}
    train: {learning_rate: 0.001}
  paper: {vectors: none, words: {size: 30, project: true}, task: {phrases: 1}, train: {batch_size: 25}}
