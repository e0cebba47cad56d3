rule plot:
    """One job for each figure."""
    input:
        pipeline.figure_inputs,
    output:
        layout.figure("{experiment}", "{figure}"),
    log:
        layout.root / "logs/plot/{experiment}/{figure}.log",
    localrule: True
    threads: pipeline.threads()
    run:
        pipeline.run("plot", log, wildcards.experiment, wildcards.figure)
