"""The labelling loop behind `likewise serve`, with no word of HTTP."""
