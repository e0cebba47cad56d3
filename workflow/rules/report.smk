rule describe:
    """One experiment's section of the report."""
    input:
        lambda wildcards: layout.tables(wildcards.experiment),
        lambda wildcards: pipeline.trigger(layout.steps(wildcards.experiment)["section"]),
    output:
        layout.section("{experiment}"),
        layout.latex("{experiment}"),
    log:
        layout.root / "logs/describe/{experiment}.log",
    localrule: True
    threads: pipeline.threads()
    run:
        pipeline.run("describe", log, wildcards.experiment)


# With `only`, the full report follows the partial one, provided that the other experiments are current.
for number, covered in enumerate(pipeline.reports):

    rule:
        name:
            "full_report" if number else "report"
        input:
            pipeline.needed(layout.files(*layout.experiment_steps)),
            layout.files(layout.report_step) if number else [],
            lambda wildcards, step=covered.report_step: pipeline.trigger(step),
        output:
            layout.files(covered.report_step),
        log:
            layout.root / f"logs/report{covered.part}.log",
        localrule: True
        threads: pipeline.threads(covered.report_step)
        params:
            partial=covered.study.partial,
        run:
            pipeline.run("report", log, params.partial)
