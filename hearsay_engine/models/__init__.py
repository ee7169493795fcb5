"""Model cards, third-party weights, and the code that runs them."""
