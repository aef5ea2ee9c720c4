# Run while installing: copies the libraries that `module` needs into `folder`.
file(TO_CMAKE_PATH "$ENV{PATH}" path)
file(GET_RUNTIME_DEPENDENCIES MODULES ${module} RESOLVED_DEPENDENCIES_VAR libraries DIRECTORIES ${path}
  PRE_EXCLUDE_REGEXES "^(ld-|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so)" "^(api-ms-|ext-ms-|python3)"
  POST_EXCLUDE_REGEXES "[Ss]ystem32")
foreach(library IN LISTS libraries)
  # Under the name that it is asked for by, since a wheel can have no links.
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${folder}/${name})
  file(RPATH_REMOVE FILE ${folder}/${name}) # a search path of its own would hide the module's
endforeach()
