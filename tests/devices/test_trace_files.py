import json

import pytest

from simeval import InputError
from simeval.devices.trace_files import read_trace_file

INFER = {"infer": [12.5, 1250]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12.5\n1250\n", INFER),
        ("\ufeffms\r\n 12.5 \r\n\r\n1250\r\n", INFER),
        ("# warmed up\nframe,Latency (ms)\n0,12.5\n1,1250\n,\n", INFER),
        ("sep=;\nframe;latency_ms;\n0;12,5;\n1;1250;\n", INFER),
        ('"Inference time"\n"12,5"\n1250 ms\n', INFER),
        ("pre_ms\tinferMs\tpost-process\n1\t2\t3\n", {"preprocess": [1], "infer": [2], "postprocess": [3]}),
        ("infer_ms,total_ms\n2,6\n", {"total": [6]}),
    ],
)
def test_tables_read_alike_however_they_were_saved(tmp_path, text, expected):
    (path := tmp_path / "times.csv").write_text(text, "utf-8")
    assert read_trace_file(path) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no times"),
        ("0,12.5\n1,13\n", "has no header"),
        ("ms\n12,5\n", "decimal mark"),
        ("ms\n12\nslow\n", "line 3 has 'slow'"),
        ("ms\n12\n#DIV/0!\n", "line 3 has '#DIV/0!'"),
        ("Run 7,\nframe,ms\n0,12\n", "remove any title"),
        ("ms\nnan\n", "has nan"),
        ("ms\n-1\n", "has -1"),
        ("latency_s\n0.012\n", "not in milliseconds"),
        ("time,latency\n1,2\n", "could each be the time"),
        ("a,b\n1,2\n", "no column of times"),
        ("pre,post\n1,2\n", "needs a time for infer"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(tmp_path, text, cause):
    (path := tmp_path / "times.csv").write_text(text, "utf-8")
    with pytest.raises(InputError, match=cause):
        read_trace_file(path)


def test_a_column_can_be_chosen(tmp_path):
    (path := tmp_path / "times.csv").write_text("time,gpu\n100,2\n")
    assert read_trace_file(path, "gpu") == {"infer": [2]}


def test_trtexec_gives_copies_only_where_it_timed_them(tmp_path):
    path = tmp_path / "times.json"
    path.write_text(json.dumps([{"h2dMs": 0.5, "computeMs": 9, "d2hMs": 0.25, "latencyMs": 9.75}]))
    assert read_trace_file(path) == {"transfer": [0.75], "infer": [9]}
    path.write_text(json.dumps([{"h2dMs": 0, "computeMs": 9, "d2hMs": 0, "latencyMs": 9}]))
    assert read_trace_file(path) == {"infer": [9]}
    path.write_text(json.dumps([{"count": 10}, {"name": "conv", "averageMs": 1}]))
    with pytest.raises(InputError, match="--exportTimes"):
        read_trace_file(path)
