"""The HTTP API. It shares only the store with the rest of the daemon."""
