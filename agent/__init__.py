"""The gateway: everything that runs beside the monitored link."""
