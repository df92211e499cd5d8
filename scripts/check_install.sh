#!/usr/bin/env bash
# Installs relmine outside the checkout, from a wheel and then from a git URL, and runs the demo.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
cd "$temp_directory"
cp -r "$repository/examples/demo" demo

run_demo() {
  env/bin/relmine run --kb demo/kb.ttl --text demo/text.txt --out "$1" --json >"$1.json" 2>"$1.log"
  env/bin/relmine extract "$1/model" --text demo/new.txt --out "$1.jsonl" --json 2>>"$1.log"
  grep -q '"status": "new"' "$1.jsonl"
}

"$repository/scripts/create_venv.sh" env
pip=(env/bin/pip --quiet)
"${pip[@]}" wheel --no-deps --wheel-dir dist "$repository"
"${pip[@]}" install --constraint "$repository/constraints.txt" dist/relmine-*.whl
run_demo wheel
"${pip[@]}" uninstall --yes relmine
"${pip[@]}" install --constraint "$repository/constraints.txt" "relmine[all] @ git+file://localhost$repository"
env/bin/python -c 'import spacy'
RELMINE_ZERO_SHOT=none run_demo git # The first install has checked the teacher.
echo "Both installs ran the demo."
