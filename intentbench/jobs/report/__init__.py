"""The HTML report: one offline page that shows what the other jobs found."""
