#pragma once

#include <lamina/layers/text.hpp>

#include "core/text.hpp"
#include "layers/instant.hpp"
#include "layers/token_census.hpp"

namespace lamina::detail {

/// What the handles to a layer with a vocabulary share. Like a weight, its contents can be replaced.
class Vocabulary {
 public:
  struct Settings {
    DType tokenType = DType::String;
    std::optional<int> maxTokens{};
    ReservedIds reserved{};
    OutputMode mode = OutputMode::Int;
    bool padToMaxTokens = false;
    bool invert = false;
    std::optional<std::int64_t> declaredSize{};  ///< What a config says of a vocabulary that is stored elsewhere
  };

  struct Contents {
    TokenTablePtr table{};            ///< Null until there is a vocabulary
    std::vector<float> idfWeights{};  ///< One for each id
  };

  /// Null for a layer without one.
  static Vocabulary* of(const Layer& layer);

  /// Without `tokens`, they are to come from `adapt` or from a file.
  Vocabulary(Settings settings, std::vector<std::string> tokens, std::vector<float> idfWeights);

  const Settings& settings() const { return settings_; }
  /// Whether the tokens were among the layer's options, which is when Keras saves them in its config.
  bool wasGiven() const { return wasGiven_; }
  /// The size of the vectors that it encodes.
  Dim depth() const;

  const StatePartPtr& part() const { return contents_.part(); }
  Contents contents() const;
  /// The contents for a `forward`, whose compiled forms become stale when they change.
  Contents read(Context& context) const;
  /// Checks new contents. The `tokens` may start with the reserved ones, and the weights are for those that are listed.
  Contents prepare(std::vector<std::string> tokens, std::vector<float> idfWeights) const;
  void assign(Contents contents, Change& change) const { change.set(contents_, std::move(contents)); }
  void assign(Contents contents) const;
  void adapt(const TokenCensus& census) const;

  /// With the reserved ones. Empty if there is no vocabulary yet.
  std::vector<std::string> listTokens() const;
  /// For `OutputMode::TfIdf`, with zeros up to the depth.
  Tensor paddedWeights(const Contents& contents) const;

 private:
  std::optional<std::int64_t> size() const;

  Settings settings_;
  bool wasGiven_;
  Versioned<Contents> contents_;
};

/// Throws ValueError unless it is an integer in decimal.
std::int64_t parseIntegerToken(std::string_view token);

}  // namespace lamina::detail
