"""Tables and text for a terminal, Markdown or LaTeX. It knows no job."""
