"""Detectors, the site baseline, the flow model and incidents."""
