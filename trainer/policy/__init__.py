"""The model that recognises access-control statements: its networks, training and evaluation."""
