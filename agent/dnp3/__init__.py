"""The DNP3 link, transport and application layers."""
