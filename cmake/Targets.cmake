function(lamina_enable_warnings target)
  # Clang's -Wconversion includes changes of sign, and GCC's does not. Sizes are signed here, so GCC's rule holds.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion $<$<BOOL:${LAMINA_WERROR}>:-Werror>)
  # GCC 12 sees overlapping copies in ordinary std::string concatenation (its bug 105329).
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
endfunction()

# Unless CMAKE_UNITY_BUILD is off, each folder is one translation unit, which halves the time of a build.
function(lamina_group_by_folder target)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/simd/[^/]*$") # these include themselves, once for each instruction set
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()

# One of the four modules, as the library lamina_<name>. Its include/ is public and its src/ is private. Its internal/
# is for the modules above it, which link to lamina_<name>_internal, and is not installed.
function(lamina_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 MODULE "" "USES" "")
  set(target lamina_${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  add_library(${target} ${sources})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    INSTALL_RPATH "$ORIGIN")
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Inside a project that chose no build type, it would otherwise run many times slower.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition $<$<CONFIG:>:-O2>)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE src)
  lamina_enable_warnings(${target})
  lamina_group_by_folder(${target})

  add_library(${target}_internal INTERFACE)
  target_include_directories(${target}_internal INTERFACE internal)
  target_link_libraries(${target}_internal INTERFACE fmt::fmt)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${target}_internal> fmt::fmt)
  if(MODULE_USES)
    target_link_libraries(${target} PUBLIC lamina_${MODULE_USES})
    target_link_libraries(${target}_internal INTERFACE lamina_${MODULE_USES}_internal)
  endif()
endfunction()
