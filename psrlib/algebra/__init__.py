"""What linear algebra says about a known model: its rank, its minimal PSR, and its equals."""
