"""Single operators through the provider, against ONNX Runtime alone."""
