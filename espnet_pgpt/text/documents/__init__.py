"""Plain text, Markdown, EPUB and SSML, each read into one `Document`."""
