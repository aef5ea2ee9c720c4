# Someone else's project, which finds the installed lamina or, given LAMINA_URL, fetches it.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(LAMINA_URL)
  include(FetchContent)
  FetchContent_Declare(lamina GIT_REPOSITORY ${LAMINA_URL} GIT_TAG ${LAMINA_TAG})
  FetchContent_MakeAvailable(lamina)
  if(DEFINED BUILD_TESTING OR TARGET test_core)
    message(FATAL_ERROR "lamina's tests are not this project's concern")
  endif()
else()
  find_package(lamina 0.1 REQUIRED)
endif()

add_executable(classify ../../examples/classify.cpp)
target_link_libraries(classify PRIVATE lamina::lamina)
