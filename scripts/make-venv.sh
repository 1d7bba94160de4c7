#!/bin/sh
# Makes the virtual environment $1 from a Python that can have PyBullet without compiling it, or from $PYTHON.
set -eu

has_wheel='import platform, sys
sys.exit((sys.version_info[:2], sys.platform, platform.machine()) != ((3, 11), "linux", "x86_64"))'
has_pybullet='import importlib.util, sys
sys.exit(sys.version_info < (3, 11) or sys.prefix != sys.base_prefix or not importlib.util.find_spec("pybullet"))'

create() {
    # A half-made environment would pass for a whole one next time.
    "$@" "$venv" || { rm -rf "$venv/bin"; exit 1; }
    exit 0
}

venv=$1
if [ -n "${PYTHON:-}" ]; then
    set -- "$PYTHON"
else
    set -- python python3 python3.11 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.11*/bin/python \
        "$(uv python find --no-project 3.11 2>/dev/null || true)"
fi
for python in "$@"; do
    if "$python" -c "$has_wheel" 2>/dev/null; then
        create "$python" -m venv
    elif "$python" -c "$has_pybullet" 2>/dev/null; then
        create "$python" -m venv --system-site-packages
    fi
done
if [ -n "${PYTHON:-}" ]; then
    echo "PyBullet has no wheel for $PYTHON, so pip will compile it. That needs a C++ compiler and some minutes." >&2
    create "$PYTHON" -m venv
fi

cat >&2 <<'MESSAGE'
No Python with a PyBullet build was found. PyPI has one for Python 3.11 on x86-64 Linux. Do one of these:
  - On x86-64 Linux, install Python 3.11 (uv python install 3.11, or pyenv install 3.11), and run make again.
  - Anywhere, take PyBullet from conda-forge: conda env create -f environment.yml && conda activate simeval
    Then run make again.
  - Compile PyBullet for any Python from 3.11 up: make demo PYTHON=python3
MESSAGE
exit 1
