"""Make a small, fast model of your own photos and videos, finder included, from what a teacher sees in them."""
