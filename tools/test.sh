#!/bin/bash
# Installs what is missing, builds in build/ and runs the tests.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

usage() {
  cat <<'END'
usage: tools/test.sh [option]... [-- CMake option...]
  --long       also build the benchmarks, and run the tests that take long
  --all        as --long, with the exhaustive tests of editing, tuning and the verifier too
  --strict     fail on a compiler warning, and when PyTorch is not to be had
  --published  also compare the published GPT-2 with transformers (downloads 550 MB)
  --llvm N     build against this version of LLVM, from 19 to 22, in build-llvmN/
  --sanitize   test only the CPU runtime, with AddressSanitizer and UBSan, in build-sanitize/
END
}

folder=build
long=OFF
strict=OFF
published=OFF
options=()
chosen=(--label-exclude long)
while (($#)); do
  case $1 in
    --long) chosen=(--label-exclude exhaustive) && long=ON ;;
    --all) chosen=() && long=ON ;;
    --strict) strict=ON ;;
    --published) published=ON ;;
    --llvm)
      [[ ${2:-} =~ ^(19|2[0-2])$ ]] || { echo "error: --llvm needs a version from 19 to 22" >&2 && exit 2; }
      llvm=$2
      folder=build-llvm$llvm
      options+=("-DADTOOL_LLVM_VERSION=$llvm")
      shift
      ;;
    --sanitize)
      folder=build-sanitize
      options+=("-DADTOOL_SANITIZE=address,undefined" "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -g1"
        -DADTOOL_BUILD_TOOL=OFF -DADTOOL_CUDA=OFF)
      ;;
    --) shift && break ;;
    -h | --help) usage && exit ;;
    *) echo "error: unknown option '$1'" >&2 && usage >&2 && exit 2 ;;
  esac
  shift
done

install_build_packages gdb python3 git strace make dpkg-dev file libopenmpi-dev openmpi-bin
if [[ $long == ON ]]; then install_packages clang-19 libomp-19-dev libclang-rt-19-dev; fi
if find_pytorch; then
  options+=("-DADTOOL_PYTHON=$python")
elif [[ $strict == ON || $published == ON ]]; then
  fail "PyTorch and transformers are needed: install micromamba, or set ADTOOL_PYTHON to a Python that has them"
else
  echo "There is neither PyTorch nor micromamba to install it, so the comparisons with PyTorch will be skipped."
fi

configure "$folder" "-DADTOOL_WARNINGS_AS_ERRORS=$strict" "-DADTOOL_TEST_PUBLISHED=$published" \
  "-DADTOOL_BUILD_OPTIMIZED=$long" "${options[@]}" "$@"
cmake --build "$folder" --parallel "$(job_count)"

heading "Testing"
# Tests run side by side, and OpenMP threads that spin while they wait would starve each other.
OMP_WAIT_POLICY=passive ctest --test-dir "$folder" --parallel "$(job_count)" --output-on-failure \
  --no-tests=error "${chosen[@]}"
