#include <lamina/core/ops.hpp>
#include <lamina/models/train_step.hpp>

#include "core/random.hpp"
#include "core/tensor_access.hpp"
#include "layers/evaluation.hpp"
#include "training/step.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace detail {

/// The user's function as a layer, which holds those that learn.
class StepBody final : public LayerOf<StepBody> {
 public:
  StepBody(const Layers& learning, TrainStep::Function function)
      : LayerOf("train_step"), function_(std::move(function)) {
    LayerState& state = LayerAccess::state(*this);
    state.isTrainStep = state.built = true;
    for (const LayerPtr& layer : learning) state.sublayers.push_back({layer->name(), layer});
  }

  std::string className() const override { return "TrainStep"; }

  using Layer::forward;
  Tensors forward(const Tensors& inputs, Context& context) const override {
    Tensors values = function_(inputs, context);
    if (values.empty() || values[0].rank() != 0 || values[0].dtype() != DType::Float32) {
      fail<ShapeError>("its function must first give a float32 scalar, such as the mean of a loss, but gave {}",
                       fmt::join(shapesOf(values), ", "));
    }
    return values;
  }

 private:
  TrainStep::Function function_;
};

}  // namespace detail

namespace {

Layers handlesOf(std::initializer_list<AnyLayer> layers) {
  Layers handles;
  for (const AnyLayer& layer : layers) handles.push_back(layer.handle);
  return handles;
}

}  // namespace

struct TrainStep::State final : Exercise {
  State(StepBody function, const TrainStepOptions& options)
      : Exercise({&body, &compilation, &optimizerState, &workspaces}),
        body(std::move(function)),
        pass{options.seed ? *options.seed : static_cast<std::int64_t>(nextSeed()), options.threads, options.device} {}

  /// Goes through the function without values but for the texts. That builds its layers, and shows which it calls.
  Evaluation rehearse(const Tensors& batch) const {
    Tensors types;
    for (const Tensor& x : batch) types.push_back(x.dtype() == DType::String ? x : TensorAccess::abstract(x.type()));
    Evaluation evaluation = Evaluation::ofShapes();
    evaluation.call(body, types, {}, {}, true);
    return evaluation;
  }

  PlanKey keyFor(const Batch& batch) const override {
    const bool hasText = std::ranges::count(batch.inputs, DType::String, &Tensor::dtype) != 0;
    return {.textLengths = hasText ? rehearse(batch.inputs).textLengths.settled() : std::vector<Dim>()};
  }

  Objective::Traced score(Evaluation& evaluation, const Batch& batch, bool learns,
                          const Share& /*share*/) const override {
    Tensors values = evaluation.call(body, batch.inputs, {}, {}, learns).values;
    addPenalties(evaluation);
    for (const Tensor& added : evaluation.measures.losses) values[0] = values[0] + ops::sum(added);
    return {.loss = values[0],
            .minimised = values[0],
            .tallies = {{"loss", ops::stack({values[0], Tensor::full({}, 1)}), ratioOf}},
            .results = values};
  }

  StepBody body;
  Versioned<Compilation> compilation;
  Versioned<OptimizerState> optimizerState;
  Workspaces workspaces;
  Pass pass;
  std::mutex stepping;
  std::optional<std::size_t> rehearsedInputs;
  std::vector<StatePartPtr> guestParts;
};

struct detail::TrainStepAccess {
  static TrainStep::State& state(const TrainStep& step) {
    if (!step.state_) throw ValueError("the TrainStep was moved from");
    return *step.state_;
  }
};

Trainee detail::traineeOf(const TrainStep& step) { return TrainStepAccess::state(step).trainee; }

TrainStep::TrainStep(std::initializer_list<AnyLayer> layers, const Optimizer& optimizer, Function function,
                     const TrainStepOptions& options)
    : TrainStep(handlesOf(layers), optimizer, std::move(function), options) {}

TrainStep::TrainStep(const Layers& layers, const Optimizer& optimizer, Function function,
                     const TrainStepOptions& options) {
  if (layers.empty() || std::ranges::count(layers, nullptr) != 0 || !function) {
    throw ValueError("a TrainStep needs layers to train, and a function");
  }
  UpdateRule{optimizer};  // refuses a bad one
  state_ = std::make_shared<State>(StepBody(layers, std::move(function)), options);
  Change change;
  change.set(state_->compilation, Compilation{{.optimizer = optimizer}});
  change.set(state_->optimizerState, OptimizerState());
  change.commit();
}

// NOLINTBEGIN(readability-make-member-function-const): they change the state behind the handle

Tensor TrainStep::operator()(const TensorList& batch) { return invoke(batch)[0]; }

Tensors TrainStep::invoke(const TensorList& batch) {
  State& state = TrainStepAccess::state(*this);
  const std::unique_lock claim(state.stepping, std::try_to_lock);
  if (!claim) throw ValueError("another thread is taking this TrainStep");
  if (state.rehearsedInputs != batch.size()) {
    state.guestParts = state.rehearse(batch).guestParts;
    state.rehearsedInputs = batch.size();
  }
  std::vector<StatePartPtr> parts = state.trainee.parts();
  parts.insert(parts.end(), state.guestParts.begin(), state.guestParts.end());
  for (;;) {
    const Instant instant(parts);
    if (std::optional<Tensors> values = learnStep(state, {{batch}}, state.pass)) return std::move(*values);
  }
}

void TrainStep::setLearningRate(const LearningRate& rate) { changeLearningRate(traineeOf(*this), rate); }
void TrainStep::finalizeWeights() { adoptAverages(traineeOf(*this)); }

// NOLINTEND(readability-make-member-function-const)

std::int64_t TrainStep::iterations() const { return traineeOf(*this).optimizerState->get()->iterations; }
double TrainStep::learningRate() const { return learningRateOf(traineeOf(*this)); }

}  // namespace lamina
