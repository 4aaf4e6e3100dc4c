"""Policy documents: their sentences, and which of those are access-control statements."""
