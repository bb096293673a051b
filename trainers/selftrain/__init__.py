"""Self-training correspondence: generic keypoints → clusters → a detector and descriptors → clusters → heatmaps."""
