format_version: 1
description: A recursive network that parses by joining the best-scoring neighbours.
corpus: treebank
encoder: {name: greedy-rvnn, size: 100, dropout: 0.2, context: 2, loss: joins}
task: {name: max-margin, margin: 1.0}
train: {batch_size: 20, epochs: 6, patience: null, optimizer: adam, learning_rate: 0.003, word_learning_rate: 0.02, averaging: 0.995}
search:
  encoder: {size: [50, 100, 200], context: [1, 2, 3], dropout: {low: 0, high: 0.5}}
  train: {learning_rate: {low: 0.001, high: 0.02, log: true}}
presets:
  plain: {encoder: {context: 0, loss: tree}, train: {epochs: 10}}
  no-context: {encoder: {context: 0}}
  tree-loss: {encoder: {loss: tree}}
  paper: {words: {size: 100, project: true}, encoder: {size: 100, dropout: 0, context: 1, loss: tree}, task: {margin: 0.05}}
