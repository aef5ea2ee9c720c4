# giflib comes with only a Makefile, which cannot cross-compile.
cmake_minimum_required(VERSION 3.22)
project(giflib C)
add_library(gif dgif_lib.c gif_err.c gif_hash.c gifalloc.c openbsd-reallocarray.c)
install(TARGETS gif)
install(FILES gif_lib.h TYPE INCLUDE)
