"""From a mel spectrogram to samples."""
