"""What `from_pretrained` returns: image → boxes → crops → `Faces`."""
