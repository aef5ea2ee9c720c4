# Installs lamina, and then builds and runs a program against that copy alone.
set(scratch ${BUILD_DIR}/package-test)
file(REMOVE_RECURSE ${scratch})

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output ECHO_OUTPUT_VARIABLE COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

run(${CMAKE_COMMAND} --install ${BUILD_DIR} --prefix ${scratch}/prefix)
run(${scratch}/prefix/bin/lamina summary ${SOURCE_DIR}/examples/fashion.keras)
run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR} -B ${scratch}/build -G ${GENERATOR}
    -DCMAKE_PREFIX_PATH=${scratch}/prefix -DCMAKE_CXX_COMPILER=${COMPILER} "-DCMAKE_CXX_FLAGS=${FLAGS}")
run(${CMAKE_COMMAND} --build ${scratch}/build)
run(${scratch}/build/classify ${SOURCE_DIR}/examples/fashion.keras ${SOURCE_DIR}/examples/fashion.npy)
if(NOT output MATCHES "^ankle boot")
  message(FATAL_ERROR "The first image is an ankle boot")
endif()
