"""The `pgpt` command and the entry points of the recipe stages."""
