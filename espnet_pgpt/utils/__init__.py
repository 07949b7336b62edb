"""Files, configs and progress. Nothing here is about speech."""
