"""The detectors. Each follows `contract.Detector` and is listed in `registry`."""
