"""What training and evaluation share: manifests, error rates and long jobs."""
