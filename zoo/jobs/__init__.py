"""Many photos and videos: inputs → a stream of records → a resumable table → smoothed, drawn and exported copies."""
