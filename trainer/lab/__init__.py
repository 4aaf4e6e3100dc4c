"""Simulated plants, with labelled attacks, written to capture files and never to a network."""
