rule describe:
    """One experiment's section of the report."""
    input:
        lambda wildcards: layout.receipt(wildcards.experiment),
    output:
        layout.section("{experiment}"),
    log:
        layout.root / "logs/describe/{experiment}.log",
    localrule: True
    run:
        pipeline.run("describe", log, wildcards.experiment)


rule report:
    input:
        layout.report_inputs(),
        pipeline.alarm(),
    output:
        layout.report,
        layout.summary,
        layout.provenance,
        layout.report_receipt,
    log:
        layout.root / "logs/report.log",
    localrule: True
    run:
        pipeline.run("report", log)
