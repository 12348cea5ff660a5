"""Filling empty cells and finding wrong ones. Each cell is predicted from the rest of its row, never from itself."""
