"""Appendices: analysis that belongs to one study alone. An experiment attaches one by its file name."""
