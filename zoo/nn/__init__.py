"""The parts that networks are made of. Tensors in, tensors out."""
