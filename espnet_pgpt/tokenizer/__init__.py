"""The Parallel Tokenizer: speech to two token streams and a speaker vector, and back."""
