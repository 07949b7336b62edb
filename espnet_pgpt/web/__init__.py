"""What a browser reaches: the demo."""
