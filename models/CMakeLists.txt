lamina_add_module(models USES layers)

if(LAMINA_MPI)
  target_link_libraries(lamina_models PRIVATE MPI::MPI_CXX)
  set_source_files_properties(src/training/mpi.cpp PROPERTIES COMPILE_DEFINITIONS LAMINA_MPI)
endif()
