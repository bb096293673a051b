"""Attention-guided landmarks: prompts → consistent landmarks → tokens → poses and rendered views → an adapter."""
