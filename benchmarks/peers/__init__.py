"""The tools that zoo is measured against."""
