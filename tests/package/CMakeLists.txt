# Someone else's project, which finds the installed lamina.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(lamina 0.1 REQUIRED)
add_executable(classify ../../examples/classify.cpp)
target_link_libraries(classify PRIVATE lamina::lamina)
