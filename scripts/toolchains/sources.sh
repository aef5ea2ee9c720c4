# shellcheck shell=bash disable=SC2154
# For a toolchain that Debian has no libraries for: builds them from its source packages, as static libraries.
# Set `build_dir`, and `toolchain` to CMake's options, before using this.

install_packages dpkg-dev
prefix=$build_dir/libraries
sources=$build_dir/sources

# Unpacks the makers' own release of a package of Debian 13 in $sources/NAME.
unpack() {
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$sources/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$sources/lists" -o Dir::Cache="$sources" -o APT::Sandbox::User=root)
  if [[ ! -d $sources/lists ]]; then
    mkdir -p "$sources/lists/partial"
    echo "deb-src https://deb.debian.org/debian trixie main" >"$sources/sources.list"
    "${apt[@]}" update
  fi
  (cd "$sources" && "${apt[@]}" source --only-source --download-only "$1") >/dev/null
  rm -rf "${sources:?}/$1"
  dpkg-source -q --extract --no-check --no-copy --skip-debianization "$sources/$1"_*.dsc "$sources/$1" # apt has checked it
}

# build_library PACKAGE[/FOLDER] [CMake's options]. It does nothing the second time.
build_library() {
  local name=${1%%/*}
  local folder=$sources/$name/built
  [[ ! -f $folder/install_manifest.txt ]] || return 0
  echo "Building $name" >&2
  unpack "$name"
  [[ ! -f $root/scripts/toolchains/$name.cmake ]] || cp "$root/scripts/toolchains/$name.cmake" "$sources/$1/CMakeLists.txt"
  {
    cmake -S "$sources/$1" -B "$folder" -G Ninja "${toolchain[@]}" -DCMAKE_PREFIX_PATH="$prefix" \
      -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR:PATH=lib -DCMAKE_BUILD_TYPE=Release \
      -DCMAKE_C_FLAGS_RELEASE="-O1 -DNDEBUG" -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG" \
      -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "${@:2}" &&
      cmake --build "$folder" --target install
  } >"$sources/$name.log" 2>&1 || {
    tail -n 30 "$sources/$name.log" >&2
    return 1
  }
}

# Those whose interfaces have types of the C++ library in them.
build_cxx_libraries() {
  build_library fmtlib -DFMT_TEST=OFF -DFMT_DOC=OFF
  build_library rapidcheck
  build_library benchmark -DBENCHMARK_ENABLE_TESTING=OFF -DBENCHMARK_ENABLE_WERROR=OFF -DHAVE_STD_REGEX=ON \
    -DHAVE_STEADY_CLOCK=ON
}
