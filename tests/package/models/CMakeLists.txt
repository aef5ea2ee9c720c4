# A program that needs no files, and so none of their libraries.
find_package(lamina 0.1 REQUIRED COMPONENTS models)
if(HDF5_FOUND)
  message(FATAL_ERROR "lamina::models should not look for HDF5")
endif()
add_executable(doubler doubler.cpp)
target_link_libraries(doubler PRIVATE lamina::models)
set_target_properties(doubler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
