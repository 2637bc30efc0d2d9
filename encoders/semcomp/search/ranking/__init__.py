"""From the engine's candidates to the hits: typos, fusion, relevance and reranking."""
