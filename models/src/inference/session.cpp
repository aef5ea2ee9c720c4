#include <lamina/models/session.hpp>

#include <lamina/core/ops/elementwise.hpp>

#include "core/fail.hpp"
#include "core/ids.hpp"
#include "core/memory.hpp"
#include "core/staging.hpp"
#include "inference/compiled_model.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

std::vector<TensorType> chooseInputTypes(const Model& model, const Shapes& shapes) {
  const Symbols& inputs = model.inputs();
  if (!shapes.empty() && shapes.size() != inputs.size()) {
    fail<ShapeError>("the model has {}, but inputShapes has {}", countOf(inputs.size(), "input"), shapes.size());
  }
  std::vector<TensorType> types;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Shape& declared = inputs[index].shape();
    const Shape shape = shapes.empty() ? declared.with(0, declared[0].valueOr(1)) : shapes[index];
    if (!shape.isKnown()) {
      fail<ShapeError>("the input {} has the shape {}, but a Session needs every size",
                       quote(model.inputNames()[index]), shape);
    }
    types.push_back({shape, inputs[index].dtype()});
  }
  return types;
}

std::shared_ptr<const CompiledModel> compileFor(const Model& model, const SessionOptions& options) {
  const Instant instant(statePartsOf(model));
  return std::make_shared<const CompiledModel>(model, chooseInputTypes(model, options.inputShapes),
                                               options.stateful ? KeptState::OfAllLayers : KeptState::OfStatefulLayers);
}

}  // namespace

namespace detail {

/// The inputs or the outputs.
struct SessionSide {
  std::string_view noun;
  std::vector<std::string> names;
  std::vector<TensorType> types;
  std::map<std::size_t, std::vector<std::string>> strings{};  ///< The executor's buffers only point to these

  void makeRoomForStrings() {
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (types[index].dtype == DType::String) strings[index].resize(types[index].shape.elementCount());
    }
  }

  std::size_t indexOf(std::string_view name) const {
    const std::ptrdiff_t matches = std::ranges::count(names, name);
    if (matches != 1) {
      fail<ValueError>("the model has {} named {}: the names are {}", countOf(matches, noun), quote(name), names);
    }
    return std::ranges::find(names, name) - names.begin();
  }

  const TensorType& typeOf(std::size_t index) const {
    if (index >= names.size()) fail<ValueError>("there is no {} {}: the model has {}", noun, index, names.size());
    return types[index];
  }

  void checkHolds(std::size_t index, DType dtype) const {
    if (typeOf(index).dtype != dtype) {
      fail<ValueError>("the {} {} holds {}, not {}", noun, quote(names[index]), toString(types[index].dtype),
                       toString(dtype));
    }
  }
};

}  // namespace detail

struct Session::State {
  State(const Model& model, const SessionOptions& options)
      : threads(options.threads),
        pool(makeThreadPool(threads)),
        compiled(compileFor(model, options)),
        executor(compiled->makeExecutor()),
        inputs{"input", model.inputNames(), compiled->inputTypes()},
        outputs{"output", model.outputNames(), executor.outputTypes()} {
    inputs.makeRoomForStrings();
    outputs.makeRoomForStrings();
  }

  void run(std::vector<StepProfile>* profile) {
    for (const auto& [index, texts] : inputs.strings) {
      std::ranges::transform(texts, static_cast<StringCell*>(executor.input(index)),
                             [](const std::string& text) { return &text; });
    }
    compiled->run(executor, *pool, profile);
    for (auto& [index, texts] : outputs.strings) {
      std::ranges::transform(std::span(static_cast<const StringCell*>(executor.output(index)), texts.size()),
                             texts.begin(), [](StringCell text) { return *text; });
    }
  }

  int threads;
  std::shared_ptr<ThreadPool> pool;
  std::shared_ptr<const CompiledModel> compiled;
  Executor executor;
  SessionSide inputs;
  SessionSide outputs;
};

Session::Session(const Model& model, const SessionOptions& options) : state_(std::make_unique<State>(model, options)) {}

Session::State& Session::state() const {
  if (!state_) throw ValueError("the Session was moved from");
  return *state_;
}

Session::Session(const Session& other) : state_(std::make_unique<State>(other.state())) {
  state().pool = makeThreadPool(state().threads);
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(const Session& other) { return *this = Session(other); }
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

void Session::setInput(std::size_t index, const Tensor& value) {
  const auto& [shape, dtype] = inputType(index);
  if (value.shape() != shape && (shape[0] != 1 || value.shape() != shape.slice(1))) {
    fail<ShapeError>("the input {} has the shape {}, but got {}", quote(state().inputs.names[index]), shape,
                     value.shape());
  }
  if (dtype == DType::String || value.dtype() == DType::String) {
    state().inputs.checkHolds(index, value.dtype());
    std::ranges::copy(value.values<std::string>(), state().inputs.strings.at(index).begin());
  } else {
    stage(toIds(value, dtype), 0, shape.elementCount(), state().executor.input(index));
  }
}

Tensor Session::outputTensor(std::size_t index) const {
  const TensorType& type = outputType(index);
  if (type.dtype == DType::String) return Tensor::of(type.shape, state().outputs.strings.at(index));
  TensorAssembly copy;
  copy.append(type, state().executor.output(index));
  return copy.finish();
}

void Session::run() { state().run(nullptr); }

std::vector<LayerProfile> Session::profile() {
  std::vector<StepProfile> steps;
  state().run(&steps);
  std::vector<LayerProfile> layers;
  std::map<Trace::Origin, std::size_t> places;  // each call of a layer has an origin of its own
  for (const StepProfile& step : steps) {
    const auto [place, isNew] = places.emplace(step.origin, layers.size());
    LayerProfile& layer = isNew ? layers.emplace_back() : layers[place->second];
    if (isNew && step.origin) layer.layer = *step.origin;
    if (std::ranges::count(layer.kernels, step.kernel) == 0) layer.kernels.emplace_back(step.kernel);
    layer.flops += step.flops;
    layer.seconds += step.seconds;
  }
  return layers;
}

void Session::resetStates() { state().compiled->resetStates(state().executor); }

const TensorType& Session::inputType(std::size_t index) const { return state().inputs.typeOf(index); }
const TensorType& Session::outputType(std::size_t index) const { return state().outputs.typeOf(index); }
std::size_t Session::inputIndex(std::string_view name) const { return state().inputs.indexOf(name); }
std::size_t Session::outputIndex(std::string_view name) const { return state().outputs.indexOf(name); }

void* Session::inputData(std::size_t index, DType dtype) {
  state().inputs.checkHolds(index, dtype);
  return dtype == DType::String ? state().inputs.strings.at(index).data() : state().executor.input(index);
}

const void* Session::outputData(std::size_t index, DType dtype) const {
  state().outputs.checkHolds(index, dtype);
  return dtype == DType::String ? state().outputs.strings.at(index).data() : state().executor.output(index);
}

}  // namespace lamina
