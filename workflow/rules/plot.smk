rule plot:
    """One job for each figure."""
    input:
        lambda wildcards: layout.receipt(wildcards.experiment),
    output:
        multiext(str(layout.root / "figures/{experiment}/{figure}"), ".png", ".pdf"),
    log:
        layout.root / "logs/plot/{experiment}/{figure}.log",
    localrule: True
    run:
        pipeline.run("plot", log, wildcards.experiment, wildcards.figure)
