"""Topics, relevance judgements, runs and metrics."""
