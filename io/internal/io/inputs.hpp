// As <lamina/io/inputs.hpp>, but files are read only as their samples are asked for.
#pragma once

#include <lamina/io/inputs.hpp>

#include "models/rows.hpp"

namespace lamina::detail {

struct OpenInputs {
  RowsList arrays;
  std::vector<std::string> notes;
  std::vector<std::string> sampleNames;
};

/// With `mayVary`, images that the model takes at any size keep sizes of None, and can then be read only one at a time.
OpenInputs openInputs(const Model& model, const std::vector<std::filesystem::path>& files,
                      const InputFileOptions& options, bool mayVary = false);

RowsPtr openArray(const std::filesystem::path& file);

}  // namespace lamina::detail
