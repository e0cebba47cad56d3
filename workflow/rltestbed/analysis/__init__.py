"""From run files to tables."""
