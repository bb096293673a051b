"""The public face sets, from their own layouts to image folders."""
