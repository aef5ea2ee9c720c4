# The C++ in the README and the docs compiles, and runs in a folder that has the examples.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT manual.cpp DEPENDS ${pages} extract.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -DOUTPUT=manual.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake)
add_executable(manual manual.cpp)
target_link_libraries(manual PRIVATE lamina_public)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples ${CMAKE_CURRENT_BINARY_DIR}/examples SYMBOLIC)
add_test(NAME manual COMMAND manual)
set_tests_properties(manual PROPERTIES FAIL_REGULAR_EXPRESSION "rror")
