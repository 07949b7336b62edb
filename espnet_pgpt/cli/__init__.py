"""The `pgpt` command."""
