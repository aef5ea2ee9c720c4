# What was written against each release, and must go on working. Add a folder for a new release, and never edit one:
# the first test compares them, and the files that the releases saved, with their checksums.
add_test(NAME released.unchanged COMMAND sha256sum --check --quiet released/SHA256SUMS
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)

foreach(release IN ITEMS 0.1.0)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${release})
  add_executable(released_${release} ${folder}/declarations.cpp ${folder}/program.cpp)
  target_link_libraries(released_${release} PRIVATE lamina_public)
  add_test(NAME released.${release}.program COMMAND released_${release} ${folder}/files)
  add_test(NAME released.${release}.commands COMMAND bash ${folder}/commands.sh ${lamina_command})
endforeach()
