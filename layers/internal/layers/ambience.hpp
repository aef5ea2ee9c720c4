#pragma once

#include "layers/evaluation.hpp"

namespace lamina::detail {

/// The evaluation that this thread is inside, for the user's code that does not name a Context: random ops draw from
/// it, and `Layer::forward` may join it, so that weights are not taken for constants.
class Ambience final : public DrawSource {
 public:
  /// Which calls of `Layer::forward` join it.
  enum class Welcome : std::uint8_t { None, Traced, All };

  Ambience(Evaluation& evaluation, LayerState& host, Welcome welcome)
      : evaluation_(&evaluation), host_(&host), welcome_(welcome) {}

  /// Nothing if the call is to run on its own. Throws ValueError if it can do neither.
  static std::optional<Tensors> join(const Layer& layer, const Tensors& inputs, const ForwardOptions& options);

  /// A call from a loss or a TrainStep. Unless the layer has weights of the step's, or none at all, it runs as in
  /// inference and adds no losses.
  static Tensors callAsGuest(Evaluation& evaluation, const LayerState& host, const Layer& layer, const Tensors& inputs,
                             const ForwardOptions& options, bool training);

  Draws next() override { return evaluation_->draws.next(*host_, std::nullopt); }

 private:
  Evaluation* evaluation_;
  LayerState* host_;
  Welcome welcome_;
};

}  // namespace lamina::detail
