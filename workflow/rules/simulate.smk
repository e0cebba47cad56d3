rule simulate:
    """One job for each experiment, agent and seed. The file's name holds all that it depends on."""
    output:
        layout.root / "runs/{experiment}/{agent}/{job}.parquet",
    log:
        layout.root / "logs/simulate/{experiment}/{agent}/{job}.log",
    group:
        pipeline.group
    resources:
        mem_mb=pipeline.megabytes,
        runtime=pipeline.minutes,
    run:
        pipeline.run("simulate", log, wildcards.experiment, str(output))
