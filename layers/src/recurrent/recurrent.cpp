#include <lamina/core/ops.hpp>
#include <lamina/layers/recurrent.hpp>

#include "core/random.hpp"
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

/// The call's own, or else those that were `kept`, or else zeros.
Tensors initialStates(const Shapes& shapes, const Tensors* kept, Context& context) {
  const Tensors& given = context.initialState();
  if (given.empty() && kept != nullptr) return *kept;
  if (!given.empty() && !std::ranges::equal(shapesOf(given), shapes, &Shape::isCompatibleWith)) {
    fail<ShapeError>("expected initial states of the shapes {}, but got {}", fmt::join(shapes, ", "),
                     fmt::join(shapesOf(given), ", "));
  }
  Tensors states;
  for (const Tensor& state : given) states.push_back(ops::cast(state, DType::Float32));
  while (states.size() < shapes.size()) states.push_back(Evaluation::of(context).zeros(shapes[states.size()]));
  return states;
}

/// In a stateful Session: the `carries` as the last piece of the sequence left them.
Tensors* streamedCarries(const Tensors& carries, const RNNOptions& options, Context& context) {
  if (!Evaluation::of(context).isStreaming()) return nullptr;
  if (options.goBackwards) throw ValueError("it goes backwards, so it cannot take a sequence in pieces");
  if (!context.initialState().empty()) throw ValueError("it is given an initial state, so it cannot keep its own");
  return &Evaluation::of(context).stateOf(nullptr, shapesOf(carries));
}

}  // namespace

Recurrent::Recurrent(std::string className, const Cell& cell, const RNNOptions& options,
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

void Recurrent::build(const Shapes& /*inputs*/, Builder& builder) const { builder.addLayer("cell", asCell(cell_)); }

Tensors Recurrent::forward(const Tensors& inputs, Context& context) const {
  const Cell& cell = asCell(cell_);
  const auto inStepOrder = [this](const Tensor& sequence) {
    const Tensor byStep = timeMajor_ ? sequence : ops::moveAxis(sequence, 1, 0);
    return options_.goBackwards ? ops::flip(byStep, 0) : byStep;
  };
  const Tensor x = inStepOrder(inputs[0]);
  const Shape stepsAndBatch = x.shape().slice(0, 2);
  Context cellContext = Evaluation::enter(context, cell, {x.shape().slice(1)});
  const Tensor projected =
      cell.project(ops::reshape(x, Shape{stepsAndBatch.product()} + x.shape().slice(2)), stepsAndBatch, cellContext);
  const Dim batch = x.shape()[1];
  const Shape stepShape = projected.shape().with(0, batch);
  // A step with enough rows projects them itself, at full speed and in cache, and nothing then reads `projected`.
  constexpr std::int64_t enoughRows = 12;
  const bool stepsProject = !context.training() && batch.valueOr(0) >= enoughRows;

  // The output is carried along with the states, since a masked step repeats it.
  const Shapes stateShapes = cell.stateShapes(stepShape);
  const bool keepsOwnState = options_.stateful && !Evaluation::of(context).isStreaming();
  Tensors* const kept = keepsOwnState ? &Evaluation::of(context).stateOf(this, stateShapes) : nullptr;
  ScanValues start{initialStates(stateShapes, kept, context),
                   {stepsProject ? x : ops::reshape(projected, stepsAndBatch + stepShape.slice(1))}};
  start.carries.insert(start.carries.begin(), Evaluation::of(context).zeros(start.carries.back().shape()));
  Tensors* const streamed = streamedCarries(start.carries, options_, context);
  if (streamed != nullptr) start.carries = *streamed;
  if (const Mask& mask = context.mask()) {
    Shape aligned = stepsAndBatch;
    while (aligned.rank() <= stepShape.rank()) aligned.append(1);
    start.items.push_back(ops::reshape(inStepOrder(*mask), aligned));
  }
  const ScanValues end = ops::scan(
      [&](const ScanValues& before) {
        shareDrawsAmongSteps();
        const Tensor input = stepsProject ? cell.project(before.items[0], {batch}, cellContext) : before.items[0];
        ScanValues after{cell.step(input, {before.carries.begin() + 1, before.carries.end()}, cellContext)};
        for (std::size_t index = 0; before.items.size() > 1 && index < after.carries.size(); ++index) {
          const bool zeroed = index == 0 && options_.zeroOutputForMask;
          after.carries[index] =
              ops::where(before.items[1], after.carries[index], zeroed ? Operand(0.0F) : before.carries[index]);
        }
        if (options_.returnSequences) after.items = {after.carries[0]};
        return after;
      },
      start);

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
