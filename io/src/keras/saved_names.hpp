#pragma once

#include <lamina/models/model.hpp>

#include <map>
#include <string>

namespace lamina::detail {

/// The names that a model's layers have in a file. Keras 3 forbids the slashes that Keras 2's names may have.
class SavedNames {
 public:
  explicit SavedNames(const Model& model);

  std::string of(const Layer& layer) const;

 private:
  std::map<std::string, std::string> replacements_;
};

}  // namespace lamina::detail
