"""The long-running gateway: its processes, and what passes between them."""
