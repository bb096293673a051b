"""One network per method: tensors in, tensors out."""
