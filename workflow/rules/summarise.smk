# Each experiment has a rule of its own, as its tables follow from its kind.
for number, experiment in enumerate(layout.study.experiments):

    rule:
        name:
            f"summarise_{experiment if experiment.isidentifier() else number}"
        input:
            pipeline.needed(layout.run_files[experiment]),
            lambda wildcards, step=layout.steps(experiment)["tables"]: pipeline.trigger(step),
        output:
            layout.tables(experiment),
        log:
            layout.root / "logs/summarise" / f"{experiment}.log",
        localrule: True
        threads: pipeline.threads()
        params:
            experiment=experiment,
        run:
            pipeline.run("summarise", log, params.experiment)
