# bzip2 comes with only a Makefile, which cannot cross-compile.
cmake_minimum_required(VERSION 3.22)
project(bzip2 C)
add_library(bz2 blocksort.c bzlib.c compress.c crctable.c decompress.c huffman.c randtable.c)
install(TARGETS bz2)
install(FILES bzlib.h TYPE INCLUDE)
