extends: snli/lstm
description: ESIM, which aligns an SNLI pair and composes its local inferences.
encoder: {name: esim, size: 100, dropout: 0.2}
task: {parts: [first, second], hidden: [100], activation: tanh, dropout: 0.2}
train: {batch_size: 64, epochs: 5, learning_rate: 0.002}
presets:
  contextual:
    teacher: hf:FacebookAI/roberta-base
    vectors: none
    words: {name: contextual, layers: [5, 6, 7, 8]}
    train: {epochs: 4}
  paper:
    words: {frozen: false}
    encoder: {size: 300, dropout: 0.5}
    task: {hidden: [300], dropout: 0.5}
    train: {batch_size: 32, learning_rate: 0.0004, word_learning_rate: 0.01}
