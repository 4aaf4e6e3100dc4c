"""Link layers, IP and TCP streams."""
