"""Reads rows and logs from files, downloads and memory, and writes a command's output files."""
