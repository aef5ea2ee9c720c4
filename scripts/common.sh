# shellcheck shell=bash disable=SC2034
# What the scripts beside this one share. All that it prints goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=${LAMINA_BUILD_DIR:-$root/build}

python_tools=$build_dir/python-tools

build_packages=(g++ cmake ninja-build ccache pkg-config nlohmann-json3-dev libhdf5-dev libzip-dev libhwy-dev
  libcli11-dev libfmt-dev libfarmhash-dev libfast-float-dev libutfcpp-dev libstb-dev zlib1g-dev
  libprotozero-dev libcsv-dev libjpeg-dev libpng-dev libgif-dev libwebp-dev libarchive-dev libyaml-dev libutf8proc-dev)
run_packages=(graphviz)
[[ ${LAMINA_MPI:-} != ON ]] || build_packages+=(libopenmpi-dev openmpi-bin)
test_packages=(doctest-dev librapidcheck-dev libbenchmark-dev strace "${run_packages[@]}")

# Installs those of the Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so it is up to you to have the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing missing packages${as_root[*]:+ with sudo}: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" \
    </dev/null >&2
}

# Makes a virtual environment with the linters, and with what the Python module needs.
install_python_tools() {
  install_packages python3-venv python3-dev
  [[ -x $python_tools/bin/pip ]] || python3 -m venv "$python_tools"
  "$python_tools/bin/pip" install --quiet --disable-pip-version-check ruff==0.8.4 mypy==1.14.0 nanobind==2.9.2 \
    numpy==2.2.6 >&2
}

# Configures the build folder with the given CMake options. Warnings are errors in CI.
configure() {
  local log options=(-G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@")
  [[ -z ${CI:-} ]] || options+=(-DLAMINA_WERROR=ON)
  [[ -z ${LAMINA_MPI:-} ]] || options+=(-DLAMINA_MPI="$LAMINA_MPI")
  [[ -z ${LAMINA_CUDA:-} ]] || options+=(-DLAMINA_CUDA="$LAMINA_CUDA")
  [[ -z ${LAMINA_PYTHON:-} ]] || options+=(-DLAMINA_PYTHON="$LAMINA_PYTHON")
  [[ ${LAMINA_PYTHON:-} != ON ]] || options+=(-DPython_EXECUTABLE="$python_tools/bin/python")
  if command -v ccache >/dev/null; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  log=$(cmake -S "$root" -B "$build_dir" "${options[@]}" 2>&1) || {
    echo "$log" >&2
    return 1
  }
  # For another compiler, CMake starts afresh without these options.
  [[ $log != *"require your cache to be deleted"* ]] || cmake -S "$root" -B "$build_dir" "${options[@]}" >/dev/null
}

# Builds with the given options of `cmake --build`. Paths are cached relative to the checkout, so that clones share.
build() {
  CCACHE_BASEDIR=$root cmake --build "$build_dir" --parallel "$(nproc)" "$@" >&2
}

# Any arguments go to ctest.
run_tests() {
  ctest --test-dir "$build_dir" --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
}
