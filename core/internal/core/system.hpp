// What standard C++ cannot ask of the operating system.
#pragma once

#include <cstdint>
#include <cstdio>

namespace lamina::detail {

std::int64_t physicalMemoryBytes();

bool isTerminal(std::FILE* file);

/// Waits until what was written to `file` is on the disk. False, with errno set, if it could not be.
bool flushToDisk(std::FILE* file);

}  // namespace lamina::detail
