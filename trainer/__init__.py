"""Training, federation and the traffic lab."""
