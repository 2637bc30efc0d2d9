format_version: 1
description: Learns to search a table of your own documents, given as --source, with no labels.
corpus: documents
tokenizer: {name: basic, max_tokens: 2048}
words: {name: idf-wordpiece, size: 512}
encoder: {name: saturating-bag, lead: 2}
task: {name: contrastive, widths: [64, 128, 256], scattered: 0.5}
start_from: starter-embed-2
train:
  batch_size: 512
  epochs: 48
  evaluate_epochs: 8
  patience: 2
  word_learning_rate: 0.0133
search:
  encoder: {k1: {low: 0.3, high: 5, log: true}, lead: [0, 1, 2, 4]}
  task: {scale: {low: 6, high: 20, log: true}, titles: [0.1, 0.25, 0.5]}
  train: {word_learning_rate: {low: 0.004, high: 0.04, log: true}}
presets:
  static:
    encoder: {name: average}
  multilingual:
    start_from: null
    teacher: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    task: {distill_pieces: true, teacher_share: 0}
