# shellcheck shell=bash
# Installs what is missing and configures a build folder. Sourced by demo.sh, test.sh and lint.sh.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

deps=$PWD/build/deps
llvm=19

heading() {
  printf '\n== %s\n' "$*"
}

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. The build needs the likes of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  heading "Installing ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  # One unreachable source fails the update, though the packages may come from another.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" ||
    fail "cannot install ${missing[*]}; LLVM 19 needs Debian 12 or Ubuntu 24.04, or later, and a newer one may need more"
}

install_build_packages() {
  install_packages g++ cmake ninja-build pkgconf "clang-$llvm" "libclang-$llvm-dev" "llvm-$llvm-dev" \
    "libclang-cpp$llvm-dev" libgit2-dev doctest-dev nlohmann-json3-dev libopenblas-openmp-dev libpcre2-dev \
    libcurl4-openssl-dev libzip-dev libdlpack-dev ca-certificates "$@"
}

# install_nvidia_headers BUILD NAME VERSION. Without them the build works, and the GPU is slower.
install_nvidia_headers() {
  local folder=$1/deps/$2
  if ! command -v nvcc >/dev/null || [[ -d $folder ]]; then return; fi
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip
  heading "Installing $2"
  PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check --no-deps \
    --only-binary=:all: --target "$folder" "nvidia-$2==$3" ||
    echo "warning: no $2, so some work on CUDA will not be fused"
}

has_pytorch() {
  "$1" -c 'import importlib.util as u, sys
sys.exit(not all(map(u.find_spec, ["torch", "transformers"])))' 2>/dev/null
}

# Sets `python` to an interpreter with PyTorch and transformers. Returns 1 if there is none to be had.
find_pytorch() {
  if [[ -n ${ADTOOL_PYTHON:-} ]]; then
    python=$(command -v "$ADTOOL_PYTHON") && has_pytorch "$python" && return
    fail "ADTOOL_PYTHON=$ADTOOL_PYTHON lacks PyTorch or transformers"
  fi
  for python in "$deps/python/bin/python" "$(command -v python3)"; do
    has_pytorch "$python" && return
  done
  command -v micromamba >/dev/null || return 1
  heading "Installing PyTorch in build/deps/python"
  # Pinned, because PyTorch's gradients at kinks change between versions.
  micromamba create --yes --quiet --prefix "$deps/python" --channel conda-forge pytorch-cpu=2.13 transformers=5 ||
    return 1
  python=$deps/python/bin/python
}

# configure FOLDER [CMake option]...
configure() {
  local folder=$1 generator=()
  shift
  install_nvidia_headers "$folder" cudnn-frontend 1.18.0
  # It adds minutes to the build.
  if [[ ${long:-} == ON ]] || command -v nvidia-smi >/dev/null; then install_nvidia_headers "$folder" cutlass 4.2.0.0; fi
  [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
  heading "Building in $folder/"
  cmake -S . -B "$folder" "${generator[@]}" --log-level=WARNING "$@"
}

# One job for each core, as far as memory lasts: a file that includes Clang's AST takes up to 2 GiB.
job_count() {
  awk -v cores="$(nproc)" '/^MemTotal/ { n = int($2 / 2^21); print (n < 1 ? 1 : n < cores ? n : cores) }' /proc/meminfo
}
