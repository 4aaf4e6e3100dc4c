"""Training one model across sites that exchange weights and never examples."""
