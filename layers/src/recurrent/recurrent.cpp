#include <lamina/core/ops.hpp>
#include <lamina/layers/recurrent.hpp>

#include "core/recurrence.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "layers/evaluation.hpp"
#include "recurrent/settings.hpp"

namespace lamina {

using namespace detail;

namespace {

template <class Options>
RNNOptions loopOptions(const Options& from) {
  RNNOptions options{from.returnSequences, from.returnState, from.goBackwards, from.stateful};
  if constexpr (requires { from.unroll; }) options.unroll = from.unroll;
  options.trainable = from.trainable;
  options.name = from.name;
  return options;
}

GatedCell convolutionalCell(int rank, int filters, Sizes kernelSize, const ConvLSTMOptions& options) {
  CellSettings settings = cellSettings(CellKind::ConvLSTM, filters, options);
  settings.rank = rank;
  settings.kernelSize = std::move(kernelSize);
  settings.strides = options.strides;
  settings.padding = options.padding;
  settings.dataFormat = options.dataFormat;
  settings.dilationRate = options.dilationRate;
  return GatedCell(settings);
}

/// The call's own, or else the `usual` ones.
Tensors initialStates(const Tensors& usual, Context& context) {
  const Tensors& given = context.initialState();
  if (given.empty()) return usual;
  if (!std::ranges::equal(shapesOf(given), shapesOf(usual), &Shape::isCompatibleWith)) {
    fail<ShapeError>("expected initial states of the shapes {}, but got {}", fmt::join(shapesOf(usual), ", "),
                     fmt::join(shapesOf(given), ", "));
  }
  Tensors states;
  for (const Tensor& state : given) states.push_back(ops::cast(state, DType::Float32));
  return states;
}

/// In a stateful Session: the `carries` as the last piece of the sequence left them.
Tensors* streamedCarries(const Tensors& carries, const RNNOptions& options, Context& context) {
  CarriedStates& carried = Evaluation::of(context).states;
  if (!carried.isStreaming) return nullptr;
  if (options.goBackwards) throw ValueError("it goes backwards, so it cannot take a sequence in pieces");
  if (!context.initialState().empty()) throw ValueError("it is given an initial state, so it cannot keep its own");
  return &carried.of(nullptr, carries);
}

/// A cell on a sequence of (steps, batch, ...).
class CellLoop {
 public:
  virtual ~CellLoop() = default;

  virtual Shapes stateShapes() const = 0;
  virtual Shape outputShape() { return stateShapes().back(); }
  virtual ScanValues run(const Tensors& carries, const Recurring& options) = 0;
};

class UsersCellLoop final : public CellLoop {
 public:
  UsersCellLoop(const RecurrentCell& cell, Tensor x, Context& outer)
      : cell_(&cell), sequence_(std::move(x)), context_(&outer) {}

  Shapes stateShapes() const override {
    Shapes shapes = cell_->stateShapes();
    for (Shape& shape : shapes) shape = sequence_.shape().slice(1, 2) + shape;
    return shapes;
  }

  Shape outputShape() override {
    Shapes inputs = stateShapes();
    inputs.insert(inputs.begin(), sequence_.shape().slice(1));
    cell_->build(inputs);
    const Shapes results = cell_->computeOutputShape(inputs);
    if (!std::ranges::equal(std::span(results).subspan(1), stateShapes(), &Shape::isCompatibleWith)) {
      fail<ShapeError>("{} must give its output and then states of the shapes {}, but gave {}", label(*cell_),
                       fmt::join(stateShapes(), ", "), fmt::join(results, ", "));
    }
    return results[0];
  }

  ScanValues run(const Tensors& carries, const Recurring& options) override {
    const auto step = [this](const Tensor& input, Tensors operands) {
      operands.insert(operands.begin(), input);
      return context_->invoke(*cell_, operands);
    };
    return recur(step, sequence_, carries, options);
  }

 private:
  const RecurrentCell* cell_;
  Tensor sequence_;
  Context* context_;
};

class BuiltInCellLoop final : public CellLoop {
 public:
  BuiltInCellLoop(const Cell& cell, const Tensor& x, Context& outer)
      : cell_(&cell), context_(Evaluation::enter(outer, cell, {x.shape().slice(1)})), sequence_(x) {
    const auto* gated = dynamic_cast<const GatedCell*>(&cell);
    if (gated != nullptr) standard_ = gated->asStandard(context_);
    if (standard_) {
      checkSize(x.shape().slice(1), -1, standard_->kernel.shape()[0]);
      return;
    }
    const Shape stepsAndBatch = x.shape().slice(0, 2);
    const Tensor rows = ops::reshape(x, Shape{stepsAndBatch.product()} + x.shape().slice(2));
    const Tensor projected = cell.project(rows, stepsAndBatch, context_);
    sequence_ = ops::reshape(projected, stepsAndBatch + projected.shape().slice(1));
  }

  Shapes stateShapes() const override { return cell_->stateShapes(sequence_.shape().slice(1)); }

  ScanValues run(const Tensors& carries, const Recurring& options) override {
    if (standard_) return recur(*standard_, sequence_, carries, options);
    const auto step = [this](const Tensor& input, const Tensors& states) {
      return cell_->step(input, states, context_);
    };
    return recur(step, sequence_, carries, options);
  }

 private:
  const Cell* cell_;
  Context context_;
  std::optional<StandardCell> standard_;
  Tensor sequence_;  // projected, unless the cell is standard
};

std::unique_ptr<CellLoop> loopOf(const LayerPtr& cell, const Tensor& x, Context& context) {
  if (const auto* own = dynamic_cast<const RecurrentCell*>(cell.get()))
    return std::make_unique<UsersCellLoop>(*own, x, context);
  return std::make_unique<BuiltInCellLoop>(asCell(cell), x, context);
}

}  // namespace

Recurrent::Recurrent(std::string className, const Layer& cell, const RNNOptions& options,
                     Regularizer activityRegularizer)
    : BuiltInLayer(options.name, options.trainable),
      className_(std::move(className)),
      cell_(cell.share()),
      options_(options),
      activityRegularizer_(std::move(activityRegularizer)) {}

Recurrent::Recurrent(int rank, int filters, Sizes kernelSize, const ConvLSTMOptions& options)
    : Recurrent(fmt::format("ConvLSTM{}D", rank), convolutionalCell(rank, filters, std::move(kernelSize), options),
                loopOptions(options), options.activityRegularizer) {}

void Recurrent::describe(Fields& fields) {
  fields("return_sequences", options_.returnSequences);
  fields("return_state", options_.returnState);
  fields("go_backwards", options_.goBackwards);
  fields("stateful", options_.stateful);
  fields("unroll", options_.unroll);
  fields("zero_output_for_mask", options_.zeroOutputForMask);
  fields.extension("time_major", timeMajor_, false);
  if (className_ == "RNN") return fields.required("cell", cell_);
  fields.inlined(cell_);
  fields("activity_regularizer", activityRegularizer_);
}

void Recurrent::checkInputs(const Shapes& inputs) const {
  checkInputCount(inputs, 1);
  checkMinimumRank(inputs[0], 3);
}

void Recurrent::build(const Shapes& /*inputs*/, Builder& builder) const {
  if (dynamic_cast<const RecurrentCell*>(cell_.get()) == nullptr) asCell(cell_);  // which refuses any other layer
  builder.addLayer("cell", *cell_);
}

Tensors Recurrent::forward(const Tensors& inputs, Context& context) const {
  const auto inStepOrder = [this](const Tensor& sequence) {
    const Tensor byStep = timeMajor_ ? sequence : ops::moveAxis(sequence, 1, 0);
    return options_.goBackwards ? ops::flip(byStep, 0) : byStep;
  };
  const std::unique_ptr<CellLoop> loop = loopOf(cell_, inStepOrder(inputs[0]), context);

  Tensors zeros;
  for (const Shape& shape : loop->stateShapes()) zeros.push_back(Evaluation::of(context).zeros(shape));
  CarriedStates& carried = Evaluation::of(context).states;
  Tensors* const kept = options_.stateful && !carried.isStreaming ? &carried.of(this, zeros) : nullptr;
  Tensors carries = initialStates(kept != nullptr ? *kept : zeros, context);
  carries.insert(carries.begin(), Evaluation::of(context).zeros(loop->outputShape()));
  Tensors* const streamed = streamedCarries(carries, options_, context);

  const Mask& mask = context.mask();
  const ScanValues end =
      loop->run(streamed != nullptr ? *streamed : carries,
                {mask ? Mask(inStepOrder(*mask)) : std::nullopt, options_.zeroOutputForMask, options_.returnSequences});
  Tensors outputs = end.carries;
  if (kept != nullptr) kept->assign(outputs.begin() + 1, outputs.end());
  if (streamed != nullptr) *streamed = outputs;
  if (options_.returnSequences) outputs[0] = timeMajor_ ? end.items[0] : ops::moveAxis(end.items[0], 0, 1);
  outputs.resize(options_.returnState ? outputs.size() : 1);
  return outputs;
}

Masks Recurrent::computeMask(const Tensors& /*inputs*/, const Masks& masks) const {
  return options_.returnSequences ? masks : Masks();
}

SimpleRNN::SimpleRNN(int units, const SimpleRNNOptions& options)
    : LayerOf("SimpleRNN", GatedCell(cellSettings(CellKind::SimpleRNN, units, options)), loopOptions(options),
              options.activityRegularizer) {}

GRU::GRU(int units, const GRUOptions& options)
    : LayerOf("GRU", GatedCell(cellSettings(CellKind::GRU, units, options)), loopOptions(options),
              options.activityRegularizer) {}

LSTM::LSTM(int units, const LSTMOptions& options)
    : LayerOf("LSTM", GatedCell(cellSettings(CellKind::LSTM, units, options)), loopOptions(options),
              options.activityRegularizer) {}

}  // namespace lamina
