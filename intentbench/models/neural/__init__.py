"""The models that train with torch: those of both papers, and their variants."""
