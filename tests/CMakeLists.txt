find_package(doctest 2.4 REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(lamina_test_support OBJECT ${support_sources})
target_include_directories(lamina_test_support PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(lamina_test_support PUBLIC lamina::lamina lamina_io_internal doctest::doctest PRIVATE rapidcheck)
string(REGEX MATCH "-fsanitize" sanitizer "${CMAKE_CXX_FLAGS}")
target_compile_definitions(lamina_test_support
  PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS LAMINA_SANITIZED=$<BOOL:${sanitizer}>
  PRIVATE LAMINA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The time is spent in the library, so optimising the tests would only slow the build.
target_compile_options(lamina_test_support PUBLIC -O0)
lamina_enable_warnings(lamina_test_support)

# With sanitizers, optimising takes longer than the tests would gain, except in core. And checking each pointer in the
# vector loops triples the time to compile them, for little that AddressSanitizer would not find.
if(sanitizer AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
  if(NOT LAMINA_FUZZ)
    foreach(target IN ITEMS layers models io cli)
      target_compile_options(lamina_${target} PRIVATE -O0 -fsanitize-address-outline-instrumentation)
    endforeach()
  endif()
  file(GLOB vector_loops ${PROJECT_SOURCE_DIR}/core/src/backends/cpu/simd/*.cpp)
  set_property(SOURCE ${vector_loops} TARGET_DIRECTORY lamina_core
               APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=null,alignment,pointer-overflow,object-size)
endif()

foreach(module IN ITEMS core layers models io threads)
  file(GLOB sources CONFIGURE_DEPENDS ${module}/*.cpp)
  add_executable(test_${module} ${sources})
  target_include_directories(test_${module} PRIVATE ${PROJECT_SOURCE_DIR}/${module}/src)
  target_link_libraries(test_${module} PRIVATE lamina_test_support)
  lamina_enable_warnings(test_${module})
  lamina_group_by_folder(test_${module})
  add_test(NAME ${module} COMMAND test_${module})
endforeach()

set_tests_properties(core io PROPERTIES COST 2) # the longest start first
set_tests_properties(models PROPERTIES COST 1)

target_link_libraries(test_core PRIVATE hwy::hwy)
target_include_directories(test_threads PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(test_io PRIVATE HDF5::HDF5 ZLIB::ZLIB)
target_compile_definitions(test_io PRIVATE LAMINA_EXECUTABLE="$<TARGET_FILE:lamina_cli>")
add_dependencies(test_io lamina_cli)
if(LAMINA_MPI)
  target_compile_definitions(test_io PRIVATE LAMINA_MPIEXEC="${MPIEXEC_EXECUTABLE}")
endif()

find_package(benchmark 1.7 REQUIRED)
foreach(name IN ITEMS kernels scale serving)
  add_executable(benchmark_${name} benchmarks/${name}.cpp)
  target_link_libraries(benchmark_${name} PRIVATE lamina::lamina lamina_core_internal benchmark::benchmark)
  lamina_enable_warnings(benchmark_${name})
endforeach()

add_subdirectory(fuzz)
add_subdirectory(manual)
add_subdirectory(released)

foreach(check IN ITEMS includes brevity)
  add_test(NAME ${check}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/structure/${check}.cmake)
endforeach()

add_test(NAME package COMMAND ${CMAKE_COMMAND} -DROUTE=install -DBUILD_DIR=${PROJECT_BINARY_DIR}
  -DSCRATCH=${PROJECT_BINARY_DIR}/package-test -P ${CMAKE_CURRENT_SOURCE_DIR}/package/check.cmake)
set_tests_properties(package PROPERTIES ENVIRONMENT
  "CMAKE_GENERATOR=${CMAKE_GENERATOR};CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}")
