#!/bin/bash
# Runs the formatters' checks and the linters on all code. Needs the build that tools/test.sh --long leaves.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

[[ -f build/compile_commands.json ]] || fail "there is no build/ to lint: run tools/test.sh --long first"
install_packages git clang-format-19 libomp-19-dev shellcheck python3-venv
# clang-tidy 22 skips system headers, and so takes a third of the time. Not every distribution has it.
tidy=19
if apt-cache show clang-tidy-22 >/dev/null 2>&1; then tidy=22; fi
install_packages "clang-tidy-$tidy"
find_pytorch || fail "mypy needs PyTorch's types: install micromamba, or set ADTOOL_PYTHON"
linters=$deps/linters/bin
if [[ ! -x $linters/mypy ]]; then
  # mypy parses with the Python that runs it, which must be as new as the one whose packages it reads.
  "$python" -m venv "$deps/linters"
  "$linters/pip" install --quiet --disable-pip-version-check ruff==0.16.9 mypy==1.20.0
fi

on_files() {
  local patterns=()
  while [[ $1 != -- ]]; do patterns+=("$1") && shift; done
  shift
  git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" | xargs -0 --no-run-if-empty "$@"
}

failed=()
heading clang-format
on_files '*.h' '*.cpp' '*.cu' '*.cuh' -- clang-format-19 --dry-run --Werror || failed+=(clang-format)

heading shellcheck
on_files '*.sh' .ci/run -- shellcheck --external-sources || failed+=(shellcheck)

heading ruff
on_files '*.py' -- "$linters/ruff" check || failed+=(ruff)
on_files '*.py' -- "$linters/ruff" format --check || failed+=("ruff format")

heading mypy
on_files '*.py' ':!test/' -- "$linters/mypy" --python-executable "$python" || failed+=(mypy)

heading clang-tidy
# Clang cannot read nvcc's command lines, and generated files are not ours to lint. Warnings are left to
# the compiler that the flags were chosen for. Only one LLVM's omp.h can be installed at a time.
"run-clang-tidy-$tidy" -p build -j "$(job_count)" -quiet -extra-arg=-Wno-error \
  -extra-arg=-idirafter"$(clang-19 -print-resource-dir)/include" \
  "^(?!$(realpath build)/).*\.cpp$" || failed+=(clang-tidy)

((${#failed[@]} == 0)) || fail "these found faults: ${failed[*]}"
