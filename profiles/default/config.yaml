# Snakemake reads this by itself. It overrides a --profile, so it holds only what the workflow needs.
# Unless you give a number of cores, the Snakefile takes them all.

# Jobs go to warm worker processes, rather than each starting a new Snakemake.
force-use-threads: true
scheduler: greedy
scheduler-subsample: 64

# File names say what is out of date, so Snakemake's own records are not needed.
rerun-triggers: mtime
drop-metadata: true

# Files are written atomically, and the pipeline's own lock dies with its process,
# so a killed run needs no unlocking or cleaning.
ignore-incomplete: true
nolock: true
