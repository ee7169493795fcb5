"""What a file says about where it came from: signed credentials, labels and tags."""
