import pytest

from simeval.bench import frames as bench
from simeval.bench import loop
from simeval.errors import InputError


def test_the_table_gives_ratios_to_the_yardstick_and_to_pybullet(tmp_path, monkeypatch):
    monkeypatch.setattr(bench, "_SEEDS", range(1))
    monkeypatch.setattr(bench, "_WORLDS", ["pitch"])
    (tmp_path / "yardstick.py").write_text("print('took 1000')")
    row = {column.header: next(iter(column.cells)) for column in bench.bench(2, tmp_path / "yardstick.py").columns}
    assert float(row["yardstick ÷ ours"]) == pytest.approx(1000 / float(row["ms a frame"]), rel=0.02)
    assert float(row["PyBullet ms"].replace(",", "")) > 0


def test_a_yardstick_that_prints_no_time_is_explained(tmp_path):
    (tmp_path / "yardstick.py").write_text("raise SystemExit('no NumPy')")
    with pytest.raises(InputError, match="no NumPy"):
        bench.bench(1, tmp_path / "yardstick.py")


def test_the_loops_shares_add_up(monkeypatch):
    monkeypatch.setattr(loop, "_SEEDS", range(1))
    monkeypatch.setattr(loop, "_CASES", [("intercept-ball", "oracle", (160, 128), 10)])
    model, rendering, rest = (int(next(iter(column.cells))[:-1]) for column in loop.bench_loop().columns[-3:])
    assert model + rendering + rest == pytest.approx(100, abs=2)
