find_package(doctest 2.4 REQUIRED)
find_package(rapidcheck REQUIRED)

# For programs that use only the public API. Linking them to the shared library shows that it exports all of that.
add_library(lamina_public INTERFACE)
target_link_libraries(lamina_public INTERFACE $<IF:$<BOOL:${lamina_shares_cxx}>,lamina_shared,lamina_static>)
target_compile_features(lamina_public INTERFACE cxx_std_20)
target_compile_options(lamina_public INTERFACE ${lamina_options} ${lamina_unoptimized})

# The command, as a shell on this machine can run it.
set(lamina_command $<TARGET_FILE:lamina_cli>)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
  file(GENERATE OUTPUT emulated CONTENT "#!/bin/sh\nexec ${emulator} '${lamina_command}' \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(lamina_command ${CMAKE_CURRENT_BINARY_DIR}/emulated)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(lamina_test_support OBJECT ${support_sources})
target_include_directories(lamina_test_support PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(lamina_test_support PUBLIC lamina_internal doctest::doctest PRIVATE rapidcheck)
string(REGEX MATCH "-fsanitize" sanitizer "${CMAKE_CXX_FLAGS}")
target_compile_definitions(lamina_test_support
  PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS LAMINA_SANITIZED=$<BOOL:${sanitizer}> LAMINA_EMULATED=$<BOOL:${emulator}>
  PRIVATE LAMINA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The time is spent in the library, so optimising the tests would only slow the build.
target_compile_options(lamina_test_support PUBLIC ${lamina_unoptimized})
lamina_set_options(lamina_test_support)
set_source_files_properties(support/simulated_driver.cpp PROPERTIES COMPILE_OPTIONS "${lamina_optimized}") # the kernels
if(NOT LAMINA_CUDA)
  target_sources(lamina_test_support INTERFACE $<TARGET_OBJECTS:lamina_gpu>)
endif()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(_LIBCPP_VERSION version LAMINA_USES_LIBCXX)
if(LAMINA_USES_LIBCXX)
  target_compile_options(lamina_test_support PUBLIC -fexperimental-library) # for std::jthread
endif()

# With sanitizers, optimising takes longer than the tests would gain, except in core. And checking each pointer in the
# vector loops triples the time to compile them, for little that AddressSanitizer would not find.
if(sanitizer AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
  if(NOT LAMINA_FUZZ)
    foreach(target IN ITEMS layers_hot layers_cold models_hot models_cold io_hot io_cold commands)
      target_compile_options(lamina_${target} PRIVATE -O0 -fsanitize-address-outline-instrumentation)
    endforeach()
  endif()
  file(GLOB vector_loops ${PROJECT_SOURCE_DIR}/core/src/backends/cpu/simd/*.cpp)
  set_property(SOURCE ${vector_loops} TARGET_DIRECTORY lamina_core_hot
               APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=null,alignment,pointer-overflow,object-size)
endif()

foreach(module IN ITEMS core layers models io threads)
  file(GLOB sources CONFIGURE_DEPENDS ${module}/*.cpp)
  add_executable(test_${module} ${sources})
  target_include_directories(test_${module} PRIVATE ${PROJECT_SOURCE_DIR}/${module}/src)
  target_link_libraries(test_${module} PRIVATE lamina_test_support)
  lamina_set_options(test_${module})
  lamina_use_utf8(test_${module})
  lamina_group_by_folder(test_${module})
  add_test(NAME ${module} COMMAND test_${module})
endforeach()

set_tests_properties(core io PROPERTIES COST 2) # the longest start first
set_tests_properties(models PROPERTIES COST 1)

target_link_libraries(test_core PRIVATE hwy::hwy)
target_include_directories(test_threads PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(test_io PRIVATE HDF5::HDF5 ZLIB::ZLIB)
find_program(LAMINA_SHELL sh REQUIRED)
target_compile_definitions(test_io PRIVATE LAMINA_EXECUTABLE="${lamina_command}" LAMINA_SHELL="${LAMINA_SHELL}")
add_dependencies(test_io lamina_cli)
if(LAMINA_MPI)
  target_compile_definitions(test_io PRIVATE LAMINA_MPIEXEC="${MPIEXEC_EXECUTABLE}")
endif()

if(LAMINA_CUDA)
  add_executable(test_nvidia nvidia/descriptor_test.cpp)
  target_include_directories(test_nvidia PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
  target_include_directories(test_nvidia SYSTEM PRIVATE $<TARGET_PROPERTY:lamina_nvidia,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(test_nvidia PRIVATE lamina_test_support)
  lamina_set_options(test_nvidia)
  add_test(NAME nvidia COMMAND test_nvidia)
endif()

find_package(benchmark 1.7 REQUIRED)
foreach(name IN ITEMS kernels scale serving)
  add_executable(benchmark_${name} benchmarks/${name}.cpp)
  target_link_libraries(benchmark_${name} PRIVATE lamina_internal benchmark::benchmark)
  lamina_set_options(benchmark_${name})
endforeach()

add_subdirectory(fuzz)
add_subdirectory(manual)
add_subdirectory(released)

foreach(check IN ITEMS includes brevity)
  add_test(NAME ${check}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/structure/${check}.cmake)
endforeach()

if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
  add_test(NAME exports COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DNM=${CMAKE_NM}
    -DLIBRARY=$<TARGET_FILE:lamina_shared> -DARCHIVE=$<TARGET_FILE:lamina_static>
    -P ${CMAKE_CURRENT_SOURCE_DIR}/structure/exports.cmake)
endif()

if(LAMINA_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m unittest discover -s ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()

if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME package COMMAND ${CMAKE_COMMAND} -DROUTE=install -DBUILD_DIR=${PROJECT_BINARY_DIR}
    -DSCRATCH=${PROJECT_BINARY_DIR}/package-test -P ${CMAKE_CURRENT_SOURCE_DIR}/package/check.cmake)
  set_tests_properties(package PROPERTIES ENVIRONMENT
    "CMAKE_GENERATOR=${CMAKE_GENERATOR};CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}")
endif()
