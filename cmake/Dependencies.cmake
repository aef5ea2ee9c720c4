# The libraries that lamina links to. The installed package includes this file too, as static libraries need them again.
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LaminaUnicode REQUIRED IMPORTED_TARGET libutf8proc)
if(LAMINA_MPI)
  set(MPI_CXX_SKIP_MPICXX ON) # lamina uses only the C interface
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()
if(LAMINA_CUDA)
  find_package(CUDAToolkit 13 REQUIRED)
  find_library(LAMINA_CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
endif()

if(LAMINA_IO)
  find_package(ZLIB REQUIRED)
  # Asked for a version, HDF5's own package would turn down every later series.
  find_package(HDF5 REQUIRED COMPONENTS C)
  if(HDF5_VERSION VERSION_LESS 1.10.7)
    message(FATAL_ERROR "lamina needs HDF5 1.10.7 or later, but found ${HDF5_VERSION}")
  endif()
  find_package(GIF 5.1 REQUIRED)
  # Debian's CMake file for libzip fails unless its command-line tools are installed.
  pkg_check_modules(LaminaFiles REQUIRED IMPORTED_TARGET libzip libarchive yaml-0.1 libjpeg libpng libwebp)
endif()
