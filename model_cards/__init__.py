"""Every model's card comes from one template. The shipped models' also hold their measured results."""
