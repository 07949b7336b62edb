"""What a recipe's stages do, and how they are run: stamps, jobs and shards."""
