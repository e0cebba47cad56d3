"""The package from Python, with no Snakemake involved."""
