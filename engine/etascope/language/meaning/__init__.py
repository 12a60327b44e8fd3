"""What a model's equations mean in pharmacology: its parameters, its flows, and what must be positive."""
