# snakemake --workflow-profile profiles/slurm
# Simulations go to the cluster. Tables, figures and the report are made where Snakemake runs.
executor: slurm
jobs: 100
retries: 2 # each with more time and memory
local-cores: 2

# Most clusters need an account and a partition:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

# Jobs of under a minute share a cluster job, and run one after another on one core.
group-components:
  short: 25
cores: 1

# squeue works with or without an accounting database. A job that it has forgotten is judged by its run files.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5

# As in profiles/default.
force-use-threads: true
scheduler: greedy
rerun-triggers: mtime
ignore-incomplete: true
nolock: true
