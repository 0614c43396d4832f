#!/bin/bash
# Installs what is missing, then generates GPT-2's backward pass, verifies it and trains with it.
# usage: tools/demo.sh [text file]
text=${1:+$(realpath -e -- "$1")} || exit 2
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

run() {
  echo "\$ $*"
  "$@"
}

# shellcheck disable=SC2119
install_build_packages
configure build
cmake --build build --parallel "$(job_count)" --target adtool train_gpt2

heading "1. Generate the backward pass of samples/gpt2/gpt2.h"
run build/bin/adtool generate samples/gpt2/gpt2.h -o build/demo

heading "2. Read it: one transformer block, from build/demo/gpt2.ad.cpp"
sed -n '/^void block_backward(/,/^}/p' build/demo/gpt2.ad.cpp

heading "3. Verify it against the tape"
run build/bin/adtool verify samples/gpt2/gpt2.h

heading "4. Train with it"
train=(build/bin/train_gpt2 "${text:-LICENSE}" --out build/demo/checkpoint)
status=0
run "${train[@]}" --steps 40 || status=$?
if ((status == 3)); then
  echo "The published weights cannot be downloaded, so a small model starts from random weights instead."
  run "${train[@]}" --random --steps 300
else
  exit "$status"
fi
