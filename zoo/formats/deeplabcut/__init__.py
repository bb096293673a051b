"""DeepLabCut's files: a project, each folder's labels, and the CSV and H5 twins that hold them."""
