"""From requests to a model's batches: queues, pieces and replicas."""
