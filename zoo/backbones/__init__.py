"""Large pretrained networks, which load from the Hub on first use."""
