#!/usr/bin/env bash
# Install tools/constraints.txt into tools/venv, unless it is up to date. Your own packages stay.
# If tools/venv is a link, or an environment that this script did not make, it is used as it is.
set -euo pipefail
tools=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
cd "$tools"

if [[ -L venv || (! -e venv/.done && $(ls -A venv 2>/dev/null)) ]]; then
    [[ -x venv/bin/pgpt ]] && exit
    echo "Error: $tools/venv is your own, and has no bin/pgpt. Install espnet_pgpt in it," \
        "or move it away to have one built." >&2
    exit 1
fi

# A virtual environment holds its own path, so one that was moved is out of date too.
wanted=$({ pwd; cat setup.sh constraints.txt ../setup.py; } | cksum)
[[ $(cat venv/.done 2>/dev/null) == "$wanted" ]] && exit

echo "Setting up $tools/venv. The first time, this downloads about 3 GB." >&2
uv=$(command -v uv || echo uv/bin/uv)
if [[ ! -x $uv ]]; then
    python3 -m venv uv
    uv/bin/python -m pip install --quiet 'uv==0.14.*'
fi

# uv finds a Python 3.12 on PATH or downloads one, but does not see pyenv's inactive ones.
python=3.12
for candidate in "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.12.*/bin/python; do
    [[ -x $candidate ]] && python=$candidate
done

mkdir -p venv
: >venv/.done
grep -qsF "$tools/venv/" venv/bin/pgpt && moved= || moved=true
"$uv" venv --quiet --allow-existing --no-project --python "$python" venv
"$uv" pip install --quiet --python venv --constraints constraints.txt ${moved:+--reinstall} \
    --compile-bytecode ./webrtcvad --editable '..[demo,score,serve,test]'
"$uv" run --quiet --no-project --python venv python -m compileall -q ../espnet_pgpt
echo "$wanted" >venv/.done
