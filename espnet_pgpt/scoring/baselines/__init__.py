"""Stock ESPnet models to compare with, and the parts that those of the zoo need."""
