extends: snli/lstm
description: The neural semantic encoder, which rewrites a memory of each sentence's words, on SNLI.
encoder: {name: nse, size: 150, pooling: max, dropout: 0.1, residual: true}
train: {epochs: 3}
presets:
  plain: {encoder: {size: 100, pooling: last, residual: false}, train: {epochs: 6}}
  paper: {encoder: {residual: false, size: 300, pooling: last}, task: {hidden: [1024], dropout: 0.3}, train: {learning_rate: 0.0003}}
