"""Pretrained encoders of texts and pictures: where they come from, how they run, and the cache of their vectors."""
