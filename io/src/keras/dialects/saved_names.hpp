#pragma once

#include <lamina/models/model.hpp>

#include <map>
#include <set>
#include <string>

namespace lamina::detail {

/// Its own name, and those of all the layers inside it.
std::set<std::string> namesIn(const Layer& layer);

/// The names that a model's layers have in a file. Keras 3 forbids the slashes that Keras 2's names may have,
/// and needs some names for ops of its own.
class SavedNames {
 public:
  explicit SavedNames(const Model& model);

  std::string of(const Layer& layer) const;

 private:
  std::map<std::string, std::string> replacements_;
};

}  // namespace lamina::detail
