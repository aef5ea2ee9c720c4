#pragma once

#include "files/patchwork.hpp"

#include <string>
#include <vector>

namespace lamina::detail {

struct ZipEntry {
  std::string name;
  Patchwork content;
};

/// Without compression, as Keras does it, and without holding the zip in memory.
void writeZip(const std::vector<ZipEntry>& entries, PendingFile& file);

}  // namespace lamina::detail
