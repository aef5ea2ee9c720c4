find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_path(LAMINA_protozero_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

lamina_add_module(io USES models)
target_link_libraries(lamina_io PRIVATE
  HDF5::HDF5 ZLIB::ZLIB PkgConfig::LaminaFiles PkgConfig::LaminaImages GIF::GIF lamina::csv
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

target_include_directories(lamina_io SYSTEM PRIVATE ${LAMINA_protozero_INCLUDE_DIR})

# Later releases of HDF5 then keep giving objects' addresses, by which the screening knows them.
target_compile_definitions(lamina_io PRIVATE H5_USE_110_API)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(lamina_cli ${cli_sources})
target_link_libraries(lamina_cli PRIVATE lamina_io lamina_io_internal CLI11::CLI11)
lamina_enable_warnings(lamina_cli)
lamina_group_by_folder(lamina_cli)
file(RELATIVE_PATH library_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(lamina_cli PROPERTIES
  OUTPUT_NAME lamina
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH "$ORIGIN/${library_dir}")
if(NOT LAMINA_INSTALL AND NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(lamina_cli PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
