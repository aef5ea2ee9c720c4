# `cpack -G DEB` makes one package with the command, the libraries and the headers.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The lamina authors")
set(CPACK_PACKAGE_DESCRIPTION "Opens, inspects, runs, trains and saves Keras models, with no Python.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS graphviz)

# A program that links to the static libraries needs what they need.
if(NOT BUILD_SHARED_LIBS)
  set(needed pkg-config libcsv-dev libfarmhash-dev libfmt-dev libhdf5-dev libhwy-dev libzip-dev
    libarchive-dev libgif-dev libjpeg-dev libpng-dev libutf8proc-dev libwebp-dev libyaml-dev zlib1g-dev)
  if(LAMINA_MPI)
    list(APPEND needed libopenmpi-dev)
  endif()
  list(JOIN needed ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
endif()

include(CPack)
