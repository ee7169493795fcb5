"""The frozen pretrained speech encoder that the neural detectors share."""
