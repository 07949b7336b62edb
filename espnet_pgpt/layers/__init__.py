"""Building blocks that the models share.

Sequences are `(batch, time, ...)`, padded on the right and given with their `lengths`.
A mask is True where a position is real.
"""
