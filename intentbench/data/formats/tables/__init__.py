"""The one reader of tables, whether they hold a bot's data, a log or predictions.

`files` gives a file's cells as a `Grid`, and `headers` splits that at its header. The other modules
find the texts and intents of a table that has labels.
"""
