"""The Parallel AR: text and a prompt to the top tokens of both streams."""
