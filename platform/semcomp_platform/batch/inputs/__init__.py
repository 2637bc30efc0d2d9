"""A job's input, on the driver's disk or on a store, cut into parts."""
