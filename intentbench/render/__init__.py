"""Formats tables and text for a terminal, Markdown or LaTeX, for any job to use."""
