"""Dataset shift: labels that are no random sample of the rows to predict."""
