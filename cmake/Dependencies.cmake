# The libraries that lamina links to. The installed package includes this file too, as static libraries need them again.
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
if(LAMINA_MPI)
  set(MPI_CXX_SKIP_MPICXX ON) # lamina uses only the C interface
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()

# Debian's CMake file for libzip fails unless its command-line tools are installed.
find_package(PkgConfig REQUIRED)
pkg_check_modules(LaminaZip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(LaminaImages REQUIRED IMPORTED_TARGET stb libexif)

# It comes with neither a CMake file nor one for pkg-config.
if(NOT TARGET lamina::farmhash)
  find_library(LAMINA_farmhash_LIBRARY farmhash REQUIRED)
  find_path(LAMINA_farmhash_INCLUDE_DIR farmhash.h REQUIRED)
  add_library(lamina::farmhash UNKNOWN IMPORTED)
  set_target_properties(lamina::farmhash PROPERTIES
    IMPORTED_LOCATION "${LAMINA_farmhash_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${LAMINA_farmhash_INCLUDE_DIR}")
endif()
