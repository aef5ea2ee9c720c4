# All that lamina and its tests need from conda-forge. The build downloads the four small libraries that it lacks.
name: lamina
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - cli11
  - fast_float
  - fmt
  - giflib
  - hdf5
  - libarchive
  - libhwy
  - libjpeg-turbo
  - libpng
  - libutf8proc
  - libwebp
  - libzip
  - nlohmann_json
  - utfcpp
  - yaml
  - zlib
  # For the tests
  - benchmark
  - doctest
  - rapidcheck
