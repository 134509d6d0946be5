"""From a file to a table, whatever it is a table of."""
