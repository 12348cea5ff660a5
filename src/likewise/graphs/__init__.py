"""A table as graphs: the hypergraph, neighbours, links, K-associated graphs and attribute graphs."""
