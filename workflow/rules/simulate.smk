rule simulate:
    """One job for each experiment, agent and seed. The file's name holds all that it depends on."""
    input:
        pipeline.trigger_if_damaged,
    output:
        layout.root / "runs/{experiment}/{agent}/{job}.parquet",
    log:
        layout.root / "logs/simulate/{experiment}/{agent}/{job}.log",
    priority: pipeline.priority
    group:
        pipeline.group
    threads: pipeline.threads()
    resources:
        mem_mb=pipeline.megabytes,
        runtime=pipeline.minutes,
    run:
        pipeline.run("simulate", log, wildcards.experiment, str(output))
