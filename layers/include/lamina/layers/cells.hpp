// One step of a recurrent layer. On its own, a cell takes an input and its states, and gives an output and new states.
#pragma once

#include <lamina/layers/built_in.hpp>
#include <lamina/layers/recurrent_options.hpp>

namespace lamina::detail {
struct StandardCell;
}  // namespace lamina::detail

LAMINA_BEGIN_PUBLIC
namespace lamina {

namespace detail {

class Cell : public BuiltInLayer {
 public:
  using Layer::forward;
  Tensors forward(const Tensors& inputs, Context& context) const final;

  /// The part of a step that does not depend on the states, so that a layer can do it for all steps at once.
  /// `rows` is what the first axis of x stands for: (batch), or (steps, batch).
  virtual Tensor project(const Tensor& x, const Shape& rows, Context& context) const = 0;
  virtual Shapes stateShapes(const Shape& projected) const = 0;
  /// Gives the output, and then the new states.
  virtual Tensors step(const Tensor& projected, const Tensors& states, Context& context) const = 0;

 protected:
  using BuiltInLayer::BuiltInLayer;
};

enum class CellKind : std::uint8_t { SimpleRNN, GRU, LSTM, ConvLSTM };

/// The options of every kind of cell.
struct CellSettings {
  CellKind kind{};
  int units = 1;
  LSTMCellOptions options{};
  bool resetAfter = false;
  int rank = 0;  ///< This and the rest are for ConvLSTM
  Sizes kernelSize{};
  Sizes strides = 1;
  Padding padding = Padding::Valid;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  Sizes dilationRate = 1;
};

class GatedCell : public LayerOf<GatedCell, Cell> {
 public:
  explicit GatedCell(CellSettings settings);

  using Layer::build;
  std::string className() const override;
  void build(const Shapes& inputs, Builder& builder) const override;
  Tensor project(const Tensor& x, const Shape& rows, Context& context) const override;
  Shapes stateShapes(const Shape& projected) const override;
  Tensors step(const Tensor& projected, const Tensors& states, Context& context) const override;
  /// Its weights, if in this call it is one of the cells that have an op of their own.
  std::optional<StandardCell> asStandard(Context& context) const;

 private:
  void describe(Fields& fields) override;
  void normalize();
  void checkInputs(const Shapes& inputs) const override;
  Tensor recur(const Tensor& state, const Tensor& kernel, Context& context) const;

  CellSettings settings_;
};

}  // namespace detail

/// The base of a cell of your own, for `RNN`: derive from `LayerOf<YourCell, RecurrentCell>`. Its `build` and `forward`
/// get one step's input and then the states, and `forward` gives the output and then the new states.
class RecurrentCell : public Layer {
 public:
  /// Of each state, without the batch axis. They start as zeros.
  virtual Shapes stateShapes() const = 0;

 protected:
  using Layer::Layer;
};

/// output = activation(x * kernel + state * recurrent kernel + bias), which is also its one state.
class SimpleRNNCell final : public LayerOf<SimpleRNNCell, detail::GatedCell> {
 public:
  explicit SimpleRNNCell(int units, const SimpleRNNCellOptions& options = {});
};

/// Has one state, which is its output.
class GRUCell final : public LayerOf<GRUCell, detail::GatedCell> {
 public:
  explicit GRUCell(int units, const GRUCellOptions& options = {});
};

/// Has two states: its output, and its memory.
class LSTMCell final : public LayerOf<LSTMCell, detail::GatedCell> {
 public:
  explicit LSTMCell(int units, const LSTMCellOptions& options = {});
};

/// Cells, each of which takes the output of the one before. Its states are theirs, in order.
class StackedRNNCells final : public LayerOf<StackedRNNCells, detail::Cell> {
 public:
  explicit StackedRNNCells(std::initializer_list<AnyLayer> cells, const LayerOptions& options = {});
  explicit StackedRNNCells(Layers cells, const LayerOptions& options = {});

  using Layer::build;
  std::string className() const override { return "StackedRNNCells"; }
  void build(const Shapes& inputs, Builder& builder) const override;
  Tensor project(const Tensor& x, const Shape& rows, Context& context) const override;
  Shapes stateShapes(const Shape& projected) const override;
  Tensors step(const Tensor& projected, const Tensors& states, Context& context) const override;

 private:
  void describe(detail::Fields& fields) override;
  const detail::Cell& cell(std::size_t index) const;

  Layers cells_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
