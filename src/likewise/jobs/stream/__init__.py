"""`stream`: predict each row as it arrives, write it out, and then learn from it."""
