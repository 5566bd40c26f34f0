"""How well a model describes real pairs: by likelihood, and by simulating from them."""
