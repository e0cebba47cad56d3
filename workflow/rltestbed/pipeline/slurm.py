"""Follows simulations on Slurm with squeue, where the executor would lose sight of them.

squeue forgets a job `MinJobAge` seconds after its end, and the executor counts a job that it cannot find as running
for ever. It also drops every job when a query fails, as sacct always does on a cluster with no accounting.
"""

from collections.abc import AsyncIterator, Callable
from typing import Any

from snakemake_executor_plugin_slurm.job_status_query import query_job_status, query_job_status_squeue

FAILED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "TIMEOUT"}
LONGEST_PAUSE = 60


def follow_jobs(executor: Any, is_ours: Callable[[Any], bool]) -> None:
    """Other workflows' jobs, and those on another cluster, stay with the executor."""
    usual, settings = executor.check_active_jobs, executor.workflow.executor_settings

    async def check_active_jobs(active: list) -> AsyncIterator:
        ours = [each for each in active if is_ours(each.job) and not _on_another_cluster(each.job)]
        if (others := [each for each in active if each not in ours]) or not ours:
            async for each in usual(others):
                yield each
        if ours:
            states, _ = await query_job_status(query_job_status_squeue(executor.run_uuid), executor.logger)
            running = (
                ours if states is None else [each for each in ours if not _report_if_ended(executor, each, states)]
            )
            pause = min(1.5 * executor.next_seconds_between_status_checks, LONGEST_PAUSE)
            ended = len(running) < len(ours)
            executor.next_seconds_between_status_checks = settings.init_seconds_before_status_checks if ended else pause
            for each in running:
                yield each

    executor.check_active_jobs = check_active_jobs


def _report_if_ended(executor: Any, submitted: Any, states: dict[str, str]) -> bool:
    """Report a job that has ended, and say whether it has."""
    number, log = submitted.external_jobid, submitted.aux["slurm_logfile"]
    state = states.get(number)
    if state is None and any(other.startswith(f"{number.partition('_')[0]}_[") for other in states):
        return False  # the tasks of an array share a line until they start
    if state is None:  # a run file appears only when it is whole, and Snakemake retries a job that left none
        executor.report_job_success(submitted)
    elif state == "COMPLETED":
        executor.report_job_success(submitted)
        if not executor.workflow.executor_settings.keep_successful_logs:
            log.unlink(missing_ok=True)
    elif state in FAILED:
        executor.report_job_error(submitted, msg=f"Slurm job {number} ended as {state}. ", aux_logs=[str(log)])
    else:
        return False
    return True


def _on_another_cluster(job: Any) -> bool:
    return any(job.resources.get(key) for key in ("cluster", "clusters", "slurm_cluster"))
