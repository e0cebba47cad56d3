rule plot:
    """One job for each figure. Tables that are written again with the same numbers do not redraw it."""
    input:
        lambda wildcards: ancient(list(map(str, layout.tables(wildcards.experiment)))),
        lambda wildcards: pipeline.trigger(layout.steps(wildcards.experiment)[f"figure {wildcards.figure}"]),
    output:
        layout.figure("{experiment}", "{figure}"),
    log:
        layout.root / "logs/plot/{experiment}/{figure}.log",
    localrule: True
    threads: pipeline.threads()
    run:
        pipeline.run("plot", log, wildcards.experiment, wildcards.figure)
