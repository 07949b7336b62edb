#!/usr/bin/env bash
# Build tools/venv from tools/constraints.txt, unless it is up to date.
set -euo pipefail
tools=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
cd "$tools"

# A virtual environment holds its own path, so one that was moved is out of date too.
wanted=$({ pwd; cat setup.sh constraints.txt ../setup.py; } | cksum)
[[ $(cat venv/.done 2>/dev/null) == "$wanted" ]] && exit

echo "Setting up $tools/venv. The first time, this downloads about 3 GB." >&2
uv=$(command -v uv || echo uv/bin/uv)
if [[ ! -x $uv ]]; then
    python3 -m venv --clear uv
    uv/bin/python -m pip install --quiet 'uv==0.14.*'
fi

# uv finds a Python 3.12 on PATH or downloads one, but does not see pyenv's inactive ones.
python=3.12
for candidate in "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.12.*/bin/python; do
    [[ -x $candidate ]] && python=$candidate
done

"$uv" venv --quiet --clear --no-project --python "$python" venv
"$uv" pip install --quiet --python venv --constraints constraints.txt \
    --compile-bytecode --editable '..[demo,score,serve,test]'
echo "$wanted" >venv/.done
