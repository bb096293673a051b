"""Schemes of points that are in wide use, fitted to `faces-large` on whole public sets."""
