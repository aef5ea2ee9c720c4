// Compressed files and tars, which are unpacked into memory. These throw FormatError.
#pragma once

#include "files/source.hpp"

#include <map>
#include <string>

namespace lamina::detail {

/// From zlib, gzip, bzip2, xz, lzma or lz4.
Source decompress(const Source& source);

/// The regular files, by name.
std::map<std::string, Source> unpackTar(const Source& source);

}  // namespace lamina::detail
