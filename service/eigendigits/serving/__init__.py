"""The engine behind every transport: models, admission, queues, batching and metrics."""
