// Layers that go through (batch, steps, ...) one step at a time. They skip masked steps.
#pragma once

#include <lamina/layers/cells.hpp>

namespace lamina::detail {
class RecurrentPair;
}  // namespace lamina::detail

LAMINA_BEGIN_PUBLIC
namespace lamina {

namespace detail {

/// Gives the last output, or with `returnSequences` all of them, and then with `returnState` the last states. Those
/// start as the call's `initialState` or as zeros. If it is `stateful`, a Session carries them from run to run.
class Recurrent : public BuiltInLayer {
 public:
  using Layer::build;
  using Layer::forward;

  std::string className() const override { return className_; }
  void build(const Shapes& inputs, Builder& builder) const override;
  Tensors forward(const Tensors& inputs, Context& context) const override;
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;
  bool hasActivation() const override { return true; }

 protected:
  Recurrent(std::string className, const Layer& cell, const RNNOptions& options, Regularizer activityRegularizer = {});
  /// A ConvLSTM.
  Recurrent(int rank, int filters, Sizes kernelSize, const ConvLSTMOptions& options);

 private:
  friend class RecurrentPair;

  void describe(Fields& fields) override;
  void checkInputs(const Shapes& inputs) const override;

  std::string className_;
  LayerPtr cell_;
  RNNOptions options_;
  Regularizer activityRegularizer_;
  bool timeMajor_ = false;  // only tf.keras has this
};

}  // namespace detail

/// Runs any cell.
class RNN final : public LayerOf<RNN, detail::Recurrent> {
 public:
  explicit RNN(const detail::Cell& cell, const RNNOptions& options = {}) : LayerOf("RNN", cell, options) {}
  explicit RNN(const RecurrentCell& cell, const RNNOptions& options = {}) : LayerOf("RNN", cell, options) {}
};

/// Runs a SimpleRNNCell. Like the two below, it takes (batch, steps, features), and gives (batch, units) or, with
/// `returnSequences`, (batch, steps, units).
class SimpleRNN final : public LayerOf<SimpleRNN, detail::Recurrent> {
 public:
  explicit SimpleRNN(int units, const SimpleRNNOptions& options = {});
};

/// The gated recurrent unit.
class GRU final : public LayerOf<GRU, detail::Recurrent> {
 public:
  explicit GRU(int units, const GRUOptions& options = {});
};

/// Long short-term memory.
class LSTM final : public LayerOf<LSTM, detail::Recurrent> {
 public:
  explicit LSTM(int units, const LSTMOptions& options = {});
};

/// An LSTM whose products are convolutions. Each step has `Rank` spatial axes and channels.
template <int Rank>
class ConvLSTMND final : public LayerOf<ConvLSTMND<Rank>, detail::Recurrent> {
 public:
  ConvLSTMND(int filters, Sizes kernelSize, const ConvLSTMOptions& options = {})
      : ConvLSTMND::LayerOf(Rank, filters, std::move(kernelSize), options) {}
};

using ConvLSTM1D = ConvLSTMND<1>;
using ConvLSTM2D = ConvLSTMND<2>;
using ConvLSTM3D = ConvLSTMND<3>;

/// How Bidirectional joins its two outputs.
enum class MergeMode : std::uint8_t { Concat, Sum, Mul, Ave, Separate };

struct BidirectionalOptions {
  MergeMode mergeMode = MergeMode::Concat;  ///< `Separate`, which is Keras' None, gives two outputs
  LayerPtr backwardLayer{};                 ///< By default, one like the forward layer
  bool trainable = true;
  std::string name{};
};

/// Runs a recurrent layer forwards and another backwards, and merges their outputs. Any states follow, the forward
/// layer's first. As in Keras, the forward layer is a new one with the options of the one given.
class Bidirectional final : public LayerOf<Bidirectional, detail::BuiltInLayer> {
 public:
  explicit Bidirectional(const detail::Recurrent& layer, const BidirectionalOptions& options = {});

  using Layer::build;
  using Layer::forward;
  std::string className() const override { return "Bidirectional"; }
  void build(const Shapes& inputs, Builder& builder) const override;
  Tensors forward(const Tensors& inputs, Context& context) const override;
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;

 private:
  friend class detail::Fields;

  Bidirectional() = default;
  void describe(detail::Fields& fields) override;

  LayerPtr forward_;
  LayerPtr backward_;
  MergeMode mergeMode_ = MergeMode::Concat;
  bool zeroMaskedSteps_ = true;  // Keras 2.3 and earlier did not
};

/// Applies a layer, or a model, to each step of inputs of the shape (batch, steps, ...). To wrap another
/// TimeDistributed, give `options`: without them, that would be a copy.
class TimeDistributed final : public LayerOf<TimeDistributed, detail::BuiltInLayer> {
 public:
  explicit TimeDistributed(const Layer& layer, const LayerOptions& options = {})
      : LayerOf(options.name), layer_(detail::holdLayer(layer)) {}

  using Layer::build;
  using Layer::forward;
  std::string className() const override { return "TimeDistributed"; }
  void build(const Shapes& inputs, Builder& builder) const override;
  Tensors forward(const Tensors& inputs, Context& context) const override;
  Masks computeMask(const Tensors& /*inputs*/, const Masks& masks) const override { return masks; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInputs(const Shapes& inputs) const override;

  LayerPtr layer_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
