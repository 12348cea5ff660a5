"""One algorithm per file, and the blends behind `auto`."""
