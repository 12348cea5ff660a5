"""Typed columns to arrays: points, intervals and items."""
