"""What a browser reaches: the demo and the listening test."""
