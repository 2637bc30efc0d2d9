format_version: 1
description: A small classifier or regressor for a table of your own, given as --source. Start here.
corpus: targets
start_from: starter-embed-2
task: linear-head
search:
  task: {ngrams: [true, false], balance: [false, true]}
presets:
  quick:
    task: {fine_tune: false}
  vectors:
    task: {ngrams: false}
  transformer:
    start_from: sentence-transformers/all-MiniLM-L6-v2
  taught:
    teacher: sentence-transformers/all-MiniLM-L6-v2
  multilingual:
    start_from: null
    teacher: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    tokenizer: runs
    words: wordpiece
    encoder: average
    task: {distill_pieces: true}
