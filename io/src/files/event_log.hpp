// TensorBoard's files: records with checksums, each of which holds an Event as a protocol buffer.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace lamina::detail {

/// What such a file starts with.
std::string eventLogHeader();

/// A record to append to it.
std::string scalarEvent(std::int64_t step, const std::map<std::string, double>& values);

}  // namespace lamina::detail
