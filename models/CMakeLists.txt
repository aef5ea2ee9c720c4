lamina_add_module(models USES layers HOT "inference|hub")

if(LAMINA_MPI)
  lamina_link(models MPI::MPI_CXX)
  set_source_files_properties(src/training/mpi.cpp PROPERTIES COMPILE_DEFINITIONS LAMINA_MPI)
endif()
