"""Lets `python -m crawlhost` run the crawlhost program. There is no Python API."""
