"""What the gateway tells other systems: the EVE file, syslog and Prometheus metrics."""
