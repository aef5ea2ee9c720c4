# What was written against each release, and must go on working. Add a folder for a new release, and never edit one:
# the first test compares them, and the files that the releases saved, with their checksums.
add_test(NAME released.unchanged COMMAND sha256sum --check --quiet released/SHA256SUMS
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)

foreach(release IN ITEMS 0.1.0 0.2.0)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${release})
  add_executable(released_${release} ${folder}/declarations.cpp ${folder}/program.cpp)
  target_link_libraries(released_${release} PRIVATE lamina_public)
  add_test(NAME released.${release}.program COMMAND released_${release} ${folder}/files)
  add_test(NAME released.${release}.commands COMMAND bash ${folder}/commands.sh ${lamina_command})
endforeach()

foreach(release IN ITEMS 0.2.0)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${release})
  add_executable(released_c_${release} ${folder}/program.c)
  target_link_libraries(released_c_${release} PRIVATE lamina_public)
  set_target_properties(released_c_${release} PROPERTIES LINKER_LANGUAGE CXX COMPILE_WARNING_AS_ERROR ON)
  add_test(NAME released.${release}.c COMMAND released_c_${release} ${CMAKE_CURRENT_SOURCE_DIR}/0.1.0/files/sums.keras)
  if(LAMINA_PYTHON)
    find_package(Python REQUIRED COMPONENTS Interpreter)
    add_test(NAME released.${release}.python COMMAND ${Python_EXECUTABLE} -B ${folder}/program.py)
    set_tests_properties(released.${release}.python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  endif()
endforeach()
