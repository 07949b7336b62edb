"""The Parallel AR: text and a prompt to the top tokens of both streams, and the F0.

The `model` follows the text with a `pointer`. `generation` decodes `requests` with it, by the one
`loop`, on one of the `backends`.
"""
