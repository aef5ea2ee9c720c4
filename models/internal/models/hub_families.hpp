// A config of KerasHub's has only a model's sizes, so lamina has a builder for each family.
#pragma once

#include <lamina/layers/activation_function.hpp>
#include <lamina/models/model.hpp>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {

/// The options of one saved object. It notes which of them were read, since any other is one that lamina ignores.
class HubSettings {
 public:
  using MakeInput = std::function<Symbol(const TensorType& type, const std::string& name, bool isOnlyInput)>;

  HubSettings(Config options, MakeInput makeInput) : options_(std::move(options)), makeInput_(std::move(makeInput)) {}

  template <class T>
  T get(std::string_view key) {
    read_.set(key, {});
    return options_.get<T>(key);
  }
  template <class T>
  T get(std::string_view key, T fallback) {
    read_.set(key, {});
    return options_.get<T>(key, std::move(fallback));
  }
  /// Throws ValueError for more than `mostHubBlocks`.
  int blocks(std::string_view key);
  ActivationFunction activation() { return get<std::string>("activation", "linear"); }

  /// An input of int32 ids or flags, with any number of steps.
  Symbol sequenceInput(const std::string& name) const { return makeInput_({{None, None}, DType::Int32}, name, false); }
  Symbol onlyInput(const TensorType& type, const std::string& name) const { return makeInput_(type, name, true); }

  const Config& options() const { return options_; }
  const Config& read() const { return read_; }

 private:
  Config options_;
  MakeInput makeInput_;
  Config read_;
};

struct HubWiring {
  Endpoints inputs;
  Endpoints outputs;
};

/// What a family's tokenizer adds to the settings that are saved.
struct HubTokens {
  bool isBytePair = false;  ///< Or else WordPiece
  std::string start{};
  std::vector<std::string> ends{};  ///< A text gets the first, and any of them stops generating
  std::string padding{};            ///< Without one, it is the id 0
  std::vector<std::string> others{};
  int separators = 1;  ///< How many ends stand between two texts
  std::string caveat{};
};

struct HubFamily {
  std::string_view stem;  ///< Of its classes' names, such as "Bert"
  std::string_view task;  ///< "TextClassifier", "ImageClassifier" or "CausalLM"
  HubWiring (*backbone)(HubSettings& settings);
  /// From the backbone's outputs to the task's.
  Symbol (*head)(const Model& backbone, const Symbols& features, HubSettings& settings);
  HubTokens (*tokens)(HubSettings& tokenizer) = nullptr;
  std::string_view otherTaskClass{};  ///< An older or a general one, which does the same

  std::string classOf(std::string_view role) const { return std::string(stem).append(role); }
};

std::span<const HubFamily> hubFamilies();

}  // namespace lamina::detail
