#!/usr/bin/env bash
# Install pdfunc away from the checkout, from a wheel and then from the last commit, and use it in
# an empty folder while the environment and the home directory are read-only.
# TRIALS=20 makes it quicker.
set -euo pipefail

use() {
    local scratch=$1 folder run
    for folder in "$scratch/venv" "$scratch/home"; do
        # Permissions do not stop root. The mounts exist only in this process's own namespace.
        if [ "$(id -u)" = 0 ]; then mount --bind -o ro "$folder" "$folder"; fi
        if touch "$folder/probe" 2>/dev/null; then echo "$folder is writable" >&2; exit 1; fi
    done
    cd "$(mktemp -d "$scratch/work.XXXX")"
    pdfunc() { env -i HOME="$scratch/home" TMPDIR="$scratch/tmp" PATH="$scratch/venv/bin:/usr/bin:/bin" pdfunc "$@"; }
    pdfunc init
    pdfunc init bcdms
    run=$(pdfunc fit bcdms.yaml | tail -n 1)
    pdfunc export "$run" --method hessian --format csv --to members.csv
    run=$(pdfunc coverage --trials "${TRIALS:-500}" | tail -n 1)
    test -s "$(pdfunc plot "$run")"
    pdfunc init toy
    pdfunc fit toy.yaml --set 'methods={hmc: {}, emcee: {}, metropolis: {}, nested: {}, network: {replicas: 10}}'
    pdfunc schema > schema.json
    test -f "$scratch"/venv/lib/python*/site-packages/pdfunc/py.typed
}

if [ "$1" = --use ]; then use "$2"; exit; fi

python=$1
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
unset PYTHONPATH
mkdir "$scratch/home" "$scratch/tmp"
"$python" -m build --outdir "$scratch/dist" "$checkout" > "$scratch/build.log" 2>&1 || { cat "$scratch/build.log"; exit 1; }
"$python" -m venv "$scratch/venv"
pip=("$scratch/venv/bin/python" -m pip -qq --disable-pip-version-check)

for origin in "$scratch"/dist/*.whl "git+file://$checkout"; do
    "${pip[@]}" install --constraint "$checkout/requirements.lock" "$origin"
    chmod -R a-w "$scratch/venv" "$scratch/home"
    if [ "$(id -u)" = 0 ]; then
        unshare --map-root-user --mount "$0" --use "$scratch"
    else
        "$0" --use "$scratch"
    fi
    chmod -R u+w "$scratch/venv"
    "${pip[@]}" uninstall --yes pdfunc
    echo "works when installed from $origin"
done
