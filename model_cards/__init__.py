"""Every card comes from one template and its method's text. The shipped models' also hold their measured results."""
