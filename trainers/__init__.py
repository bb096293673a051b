"""Making models: one Accelerate loop, and one folder per method that gives it batches and named losses."""
