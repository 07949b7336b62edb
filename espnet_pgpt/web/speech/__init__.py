"""The server of `pgpt serve`, which speaks OpenAI's `/v1/audio/speech`."""
