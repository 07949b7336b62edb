"""The blind listening test of `pgpt mos`: its clips, its file and its server."""
