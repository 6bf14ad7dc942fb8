"""What is known of models by name: their tokenizers and their limits. It never uses the network."""
