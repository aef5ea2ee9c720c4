enable_language(C) # for FindHDF5
include("${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/laminaTargets.cmake")
