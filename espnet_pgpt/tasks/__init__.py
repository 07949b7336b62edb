"""ESPnet tasks: one for each model that is trained."""
