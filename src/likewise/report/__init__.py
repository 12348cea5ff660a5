"""Summaries, plots and the HTML report, made from plain data."""
