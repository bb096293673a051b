"""Reading photos and videos, and drawing on them."""
