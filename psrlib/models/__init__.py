"""The models: each is a start vector, one matrix for each symbol, and a final vector."""
