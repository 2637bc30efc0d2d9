"""Each Python process of the tests runs this first. Frequent garbage collection slows its imports by an eighth."""

import gc

gc.set_threshold(50_000)
