"""What the Snakefile needs: paths, the state of the output folder, warm workers and a quiet terminal."""
