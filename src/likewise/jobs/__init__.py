"""One file per command: a table in, a result out."""
