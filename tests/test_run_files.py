"""Run files that a release wrote must open, whole, in every later one."""

import io
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from helpers import TESTBED, epsilon, experiment_of, run_file
from rltestbed import StudyError
from rltestbed.simulation import runfile
from rltestbed.simulation.runfile import RunFile

SAMPLE = Path(__file__).parent / "data/format-1.parquet"


def test_the_format_1_sample_opens():
    """Two runs of three episodes, in which one state's one action pays 4 and ends, at α = 1/2."""
    file = RunFile(SAMPLE)
    (runs,) = file.runs()
    assert (file.about["format"], file.about["seed"], file.about["settings"]["horizon"]) == (1, 0, 3)
    assert {name: values.tolist() for name, values in runs.items()} == {
        "run": [0, 1],
        "overflowed": [False, False],
        **{name: [4, 4] for name in ("reward", "final_reward", "return", "final_return", "greedy_value")},
        **{name: [1, 1] for name in ("optimal_action", "final_optimal_action", "optimal_first_action", "greedy_ends")},
        "q_error": [0.5, 0.5],
        "steps": [3, 3],
        "cut_offs": [0, 0],
        "q": [[3.5], [3.5]],
        "q_change": [[1.5], [1.5]],
        "visits": [[3], [3]],
        "q_path": [[2, 3, 3.5], [2, 3, 3.5]],
        "trace_action": [[0, 0, 0]],
        "trace_reward": [[4, 4, 4]],
        "trace_q": [[2, 3, 3.5]],
    }
    assert [values.tolist() for values in file.curves()["q_error"]] == [[1, 2, 3], [2, 1, 0.5], [0, 0, 0]]
    assert set(file.curves()) == {"reward", "optimal_action", "q_error", "return", "optimal_first_action"}


def test_a_job_is_written_in_pieces(monkeypatch):
    whole = next(run_file(TESTBED, epsilon(0.1), 1200, steps=5, record_runs=600).runs())
    monkeypatch.setattr(runfile, "ROW_GROUP_BYTES", 1)
    pieces = list(run_file(TESTBED, epsilon(0.1), 1200, steps=5, record_runs=600).runs())
    assert len(pieces) > 1
    assert all(
        (np.concatenate([piece[name] for piece in pieces if name in piece]) == whole[name]).all() for name in whole
    )


def test_damage_is_noticed():
    good = SAMPLE.read_bytes()
    flipped = bytearray(good)
    column = pq.read_metadata(SAMPLE).row_group(0).column(1)
    flipped[column.data_page_offset + column.total_compressed_size - 1] ^= 1
    for contents in b"", good[:-20], bytes(flipped):
        with pytest.raises(StudyError, match="damaged"):
            list(RunFile(io.BytesIO(contents)).runs())
    ((other,),) = experiment_of(TESTBED, epsilon(0), steps=1).jobs.values()
    with pytest.raises(StudyError, match=r"format-1\.parquet is damaged"):
        RunFile(SAMPLE, other)
