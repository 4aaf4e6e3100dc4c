"""The one matcher behind the baseline, suppressions and access rules."""
