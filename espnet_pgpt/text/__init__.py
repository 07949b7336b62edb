"""Written English and Mandarin to symbol ids, with no download."""
