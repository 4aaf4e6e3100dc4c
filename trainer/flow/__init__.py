"""The flow model: its examples, network, training and evaluation."""
