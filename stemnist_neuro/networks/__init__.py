"""A network described once, and the trainers, quantiser and integer engine built from it."""
