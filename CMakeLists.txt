cmake_minimum_required(VERSION 3.22)
# FindHDF5 needs the C language.
project(lamina VERSION 0.1.0 DESCRIPTION "Keras for C++" LANGUAGES C CXX)

option(LAMINA_INSTALL "Make rules to install lamina" ${PROJECT_IS_TOP_LEVEL})
option(LAMINA_WERROR "Treat compiler warnings as errors" OFF)
option(LAMINA_MPI "Let fit share its batches out over MPI" OFF)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests and the examples" ON)
  option(LAMINA_FUZZ "With clang, build the fuzzers among the tests" OFF)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(layers)
add_subdirectory(models)
add_subdirectory(io)

add_library(lamina INTERFACE)
add_library(lamina::lamina ALIAS lamina)
target_link_libraries(lamina INTERFACE lamina_io)

if(LAMINA_INSTALL)
  include(cmake/Install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(examples)
  endif()
endif()
