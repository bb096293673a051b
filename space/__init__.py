"""The Gradio Space: one file per tab."""
