"""Teaching a model named points from labelled faces. The trainers share its augmentation and its loss."""
