extends: snli/lstm
description: The mean of each sentence's word vectors on SNLI, a baseline that is blind to order.
encoder: {name: average, dropout: 0.1}
search:
  encoder: {dropout: {low: 0, high: 0.4}}
  task: {dropout: {low: 0, high: 0.4}}
  train:
    learning_rate: {low: 0.0005, high: 0.01, log: true}
presets:
  contextual:
    teacher: hf:FacebookAI/roberta-base
    vectors: none
    words: {name: contextual, layers: [5, 6, 7, 8]}
  paper: {task: {parts: [first, second], hidden: [200, 200, 200], activation: tanh}}
