"""A stored model: its files, their formats and migrations, its card and its upload."""
