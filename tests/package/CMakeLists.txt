# Someone else's project, which finds the installed lamina or, given LAMINA_CHECKOUT, fetches it.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(LAMINA_CHECKOUT)
  include(FetchContent)
  FetchContent_Declare(lamina SOURCE_DIR ${LAMINA_CHECKOUT})
  FetchContent_MakeAvailable(lamina)
  if(DEFINED BUILD_TESTING OR TARGET test_core)
    message(FATAL_ERROR "lamina's tests are not this project's concern")
  endif()

  # For ThreadSanitizer, which would otherwise need a build of its own.
  find_package(doctest REQUIRED)
  find_package(fmt REQUIRED)
  file(GLOB thread_tests CONFIGURE_DEPENDS ../threads/*.cpp)
  add_executable(test_threads ${thread_tests} ../support/main.cpp ../support/support.cpp
    ../support/simulated_driver.cpp ../support/test_gpu.cpp $<TARGET_OBJECTS:lamina_gpu>)
  target_include_directories(test_threads PRIVATE .. ../../core/src)
  target_compile_definitions(test_threads PRIVATE LAMINA_SANITIZED=1 LAMINA_EMULATED=0
    LAMINA_SOURCE_DIR="${LAMINA_CHECKOUT}")
  target_link_libraries(test_threads PRIVATE lamina_internal doctest::doctest)
else()
  add_subdirectory(models)
  find_package(lamina 0.1 REQUIRED)
endif()

add_executable(classify ../../examples/classify.cpp)
target_link_libraries(classify PRIVATE lamina::lamina)
