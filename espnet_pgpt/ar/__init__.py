"""The Parallel AR: text and a prompt to the top tokens of both streams.

`model` is the paper's AR, and `variants` holds ours, which follow the text with a `pointer`.
`generation` decodes `requests` with any of them, by a `loop` that runs on one of the `backends`.
"""
