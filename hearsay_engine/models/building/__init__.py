"""Makes the ONNX encoders from published weights, once. Scoring imports none of this."""
