"""The local page behind `likewise serve`."""
