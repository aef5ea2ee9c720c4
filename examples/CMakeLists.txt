foreach(example IN ITEMS build_and_save classify custom_layer fine_tune train)
  add_executable(example_${example} ${example}.cpp)
  target_link_libraries(example_${example} PRIVATE lamina_public)
  lamina_set_options(example_${example})
endforeach()

target_link_libraries(example_train PRIVATE ZLIB::ZLIB)

add_test(NAME example.build_and_save COMMAND example_build_and_save)
add_test(NAME example.custom_layer COMMAND example_custom_layer)
add_test(NAME example.classify COMMAND example_classify fashion.keras fashion.npy
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(example.build_and_save PROPERTIES PASS_REGULAR_EXPRESSION "Total params: 8,790.*\\(4, 10\\)")
set_tests_properties(example.custom_layer PROPERTIES PASS_REGULAR_EXPRESSION "^3 7\n$")
set_tests_properties(example.classify PROPERTIES PASS_REGULAR_EXPRESSION "^ankle boot.*pullover.*trouser")

add_executable(example_classify_c classify.c)
target_link_libraries(example_classify_c PRIVATE lamina_shared)
set_target_properties(example_classify_c PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF
  LINKER_LANGUAGE CXX # for the runtime of any sanitizer
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}) # beside the DLL
target_compile_options(example_classify_c PRIVATE ${lamina_warnings})
add_test(NAME example.classify_c COMMAND example_classify_c fashion.keras fashion.npy
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(example.classify_c PROPERTIES PASS_REGULAR_EXPRESSION "^trouser")

add_subdirectory(programs)

# Its tiny preset was never trained, so this shows only that it runs.
add_test(NAME example.fine_tune
  COMMAND example_fine_tune ${PROJECT_SOURCE_DIR}/tests/fixtures/hub/distil-bert.zip reviews fine_tuned.keras
  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs/data)
set_tests_properties(example.fine_tune PROPERTIES FIXTURES_REQUIRED example_data)
