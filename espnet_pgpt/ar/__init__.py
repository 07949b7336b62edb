"""The Parallel AR: text and a prompt to the top tokens of both streams.

`model` is the paper's AR, and `variants` holds ours, which follow the text with a `pointer`.
`generation` is the decoding loop of them all. It runs on one of the `backends`.
"""
