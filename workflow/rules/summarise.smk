# Each experiment has a rule of its own, as its tables follow from its kind.
for number, experiment in enumerate(pipeline.study.experiments):

    rule:
        name:
            f"summarise_{experiment if experiment.isidentifier() else number}"
        input:
            list(layout.run_files[experiment]),
            pipeline.alarm(experiment),
        output:
            layout.tables(experiment),
            layout.receipt(experiment),
        log:
            layout.root / "logs/summarise" / f"{experiment}.log",
        localrule: True
        params:
            experiment=experiment,
        run:
            pipeline.run("summarise", log, params.experiment)
