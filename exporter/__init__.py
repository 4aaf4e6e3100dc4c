"""Turns torch models into quantized, checked, signed bundles."""
