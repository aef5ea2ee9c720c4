#pragma once

#include <lamina/models/model.hpp>

#include "layers/text_preprocessor.hpp"

#include <map>
#include <optional>
#include <string>

namespace lamina::detail {

/// What a model was built from, if it is one of KerasHub's. It is saved as this, not as its graph.
struct HubOrigin {
  Config object;  ///< Its class and its config
  bool hasPreprocessor = false;
  std::map<std::string, std::string> tokenizerFiles{};
  std::string startToken{};  ///< Which a prompt always gets
  TokenIds stopIds{};
  TokenIds specialIds{};  ///< Which a generated text leaves out
  std::string caveat{};   ///< What had to be assumed
};

/// Null for any other layer.
const HubOrigin* hubOriginOf(const Layer& layer);

/// Nothing unless the model is a task.
std::optional<Model> backboneOfTask(const Model& model);

/// Null unless it is a task that takes text.
const TextPreprocessor* textPreprocessorOf(const Model& model);
/// The same, if it also predicts that text's next tokens.
const TextPreprocessor* causalPreprocessorOf(const Model& model);

}  // namespace lamina::detail
