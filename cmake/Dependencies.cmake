# The libraries that lamina links to. The installed package includes this file too, as static libraries need them again.
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)

# Debian's CMake file for libzip fails unless its command-line tools are installed.
find_package(PkgConfig REQUIRED)
pkg_check_modules(LaminaZip REQUIRED IMPORTED_TARGET libzip)

if(NOT TARGET lamina::pthreadpool)
  find_library(LAMINA_PTHREADPOOL_LIBRARY pthreadpool REQUIRED)
  find_path(LAMINA_PTHREADPOOL_INCLUDE_DIR pthreadpool.h REQUIRED)
  add_library(lamina::pthreadpool UNKNOWN IMPORTED)
  set_target_properties(lamina::pthreadpool PROPERTIES
    IMPORTED_LOCATION "${LAMINA_PTHREADPOOL_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${LAMINA_PTHREADPOOL_INCLUDE_DIR}"
    INTERFACE_LINK_LIBRARIES Threads::Threads)
endif()
