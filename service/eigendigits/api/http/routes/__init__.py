"""Each route parses a request, hands it to the engine, and writes the reply."""
