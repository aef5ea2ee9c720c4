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

OpenInputs openInputs(const Model& model, const std::vector<std::filesystem::path>& files,
                      const InputFileOptions& options);

RowsPtr openArray(const std::filesystem::path& file);

}  // namespace lamina::detail
