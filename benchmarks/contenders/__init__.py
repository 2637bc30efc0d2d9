"""The same Tree-LSTM in each library.

A contender is built from a `Work`. `prepare` turns one tree into what the library's users would keep in a dataset, and
is not timed. `learn` and `infer` take a list of those, so all batching is timed.
"""
