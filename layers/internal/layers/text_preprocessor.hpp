#pragma once

#include <lamina/layers/layer.hpp>

#include "layers/subwords.hpp"

namespace lamina::detail {

/// How the ids of a sample's texts become one sequence.
struct Packing {
  int length = 0;
  /// For a language model, whose targets are the same sequence one step on, and which gives a result for every step.
  bool isCausal = false;
  TokenIds start{};
  TokenIds separator{};
  TokenIds end{};
  std::int32_t padding = 0;
  bool cutsInTurn = true;  ///< Otherwise each text gets all the room that those before it leave
};

/// The preprocessor of one of KerasHub's tasks. It takes a string for each sample, or a row of them, and gives those
/// that it is asked for of "token_ids", "padding_mask" and "segment_ids".
///
/// Padding changes nothing for a classifier, so that gets little more than its batch's longest text needs.
class TextPreprocessor final : public LayerOf<TextPreprocessor> {
 public:
  TextPreprocessor(std::string className, const std::string& name, SubwordsPtr subwords, Packing packing,
                   std::vector<std::string> outputs);

  std::string className() const override { return className_; }
  using Layer::forward;
  Tensors forward(const Tensors& inputs, Context& context) const override;

  const Subwords& subwords() const;
  const Packing& packing() const;

  struct NextTokens {
    Tensor ids;
    Tensor weights;  ///< 0 for padding
  };
  /// What a language model should predict for these texts.
  NextTokens nextTokens(const Tensor& texts) const;

 private:
  class Packer;

  Dim lengthFor(const Tensor& rows, Context& context) const;

  std::string className_;
  std::shared_ptr<const Packer> packer_;
  std::vector<std::string> outputs_;
};

}  // namespace lamina::detail
