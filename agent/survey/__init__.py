"""The survey of everything on the link that is not DNP3. nfstream does it, always in a process of its own."""
