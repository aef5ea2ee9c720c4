find_package(nlohmann_json 3.10 REQUIRED)

lamina_add_module(io USES models HOT "files|data" SOURCES c/*.cpp)
lamina_link(io HDF5::HDF5 PkgConfig::LaminaFiles GIF::GIF ZLIB::ZLIB)
target_link_libraries(lamina_io_build INTERFACE nlohmann_json::nlohmann_json)
lamina_use_small_library(io csv HEADER csv.h SOURCE libcsv.c
  ARCHIVE libc/libcsv/libcsv_3.0.3+dfsg.orig.tar.gz
  SHA256 06fddfaca720a4be7603bad63eb1833bca5b6c5a69b42b1c518a02cda2a73aef)
lamina_use_small_library(io protozero HEADER protozero/pbf_writer.hpp INCLUDE include
  ARCHIVE p/protozero/protozero_1.8.1.orig.tar.gz
  SHA256 6c7a896f1dc08435e8cd4f3780ff688cd0bfce6890599b755f6f3cb36398dc25)
lamina_use_small_library(io stb HEADER stb_image.h
  ARCHIVE libs/libstb/libstb_0.0~git20241109.5c20573+ds.orig.tar.xz
  SHA256 a3a5820445a7dd063516bb542a5cd54ced8efc9c5a30bfbaae1bab6dec2c1a74)

# Later releases of HDF5 then keep giving objects' addresses, by which the screening knows them.
target_compile_definitions(lamina_io_build INTERFACE H5_USE_110_API)

add_subdirectory(cli)
if(LAMINA_PYTHON)
  add_subdirectory(python)
endif()
