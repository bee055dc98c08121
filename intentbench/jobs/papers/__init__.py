"""The papers' tables: print beside measurement."""
