# The libraries that lamina links to. The installed package includes this file too, as static libraries need them again.
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
find_package(GIF 5.1 REQUIRED)
if(LAMINA_MPI)
  set(MPI_CXX_SKIP_MPICXX ON) # lamina uses only the C interface
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()

# Debian's CMake file for libzip fails unless its command-line tools are installed.
find_package(PkgConfig REQUIRED)
pkg_check_modules(LaminaFiles REQUIRED IMPORTED_TARGET libzip libarchive yaml-0.1)
pkg_check_modules(LaminaUnicode REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(LaminaImages REQUIRED IMPORTED_TARGET libjpeg libpng libwebp stb libexif)

# These come with neither a CMake file nor one for pkg-config.
foreach(name IN ITEMS farmhash csv)
  if(NOT TARGET lamina::${name})
    find_library(LAMINA_${name}_LIBRARY ${name} REQUIRED)
    find_path(LAMINA_${name}_INCLUDE_DIR ${name}.h REQUIRED)
    add_library(lamina::${name} UNKNOWN IMPORTED)
    set_target_properties(lamina::${name} PROPERTIES
      IMPORTED_LOCATION "${LAMINA_${name}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${LAMINA_${name}_INCLUDE_DIR}")
  endif()
endforeach()
