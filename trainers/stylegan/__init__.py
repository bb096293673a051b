"""Small StyleGAN2 generators, which teach DIFE's generator terms."""
