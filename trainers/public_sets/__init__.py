"""The public sets, from their own layouts to image folders."""
