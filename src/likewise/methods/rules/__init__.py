"""Short ordered lists of rules, read off an attribute graph: a vertex, an edge or a short path each."""
