"""`faces-large`: a finder and a reader of heads, as light decoders on a frozen backbone's cached features."""
