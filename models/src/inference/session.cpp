#include <lamina/models/session.hpp>

#include <lamina/core/ops/elementwise.hpp>

#include "core/fail.hpp"
#include "core/ids.hpp"
#include "core/mirror.hpp"
#include "inference/session_programs.hpp"
#include "models/profile.hpp"

#include <algorithm>
#include <map>

namespace lamina {

using namespace detail;

namespace detail {

/// The inputs or the outputs.
struct SessionSide {
  std::string_view noun;
  std::vector<std::string> names;
  std::vector<Mirror> mirrors{};  ///< Those that have no name come last

  Buffers buffersFor(Device& device, std::span<const TensorType> types) {
    while (mirrors.size() < types.size()) mirrors.emplace_back(device, types[mirrors.size()]);
    Buffers buffers;
    for (const Mirror& mirror : mirrors) buffers.push_back(mirror.buffer());
    return buffers;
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
    return mirrors[index].type();
  }

  void checkHolds(std::size_t index, DType dtype) const {
    if (typeOf(index).dtype != dtype) {
      fail<ValueError>("the {} {} holds {}, not {}", noun, quote(names[index]), toString(typeOf(index).dtype),
                       toString(dtype));
    }
  }
};

}  // namespace detail

struct Session::State {
  State(const Model& model, const SessionOptions& options)
      : State(std::make_shared<const SessionPrograms>(model, options), options.threads, {"input", model.inputNames()},
              {"output", model.outputNames()}) {}

  State(const State& other) : State(other.programs, other.threads, other.inputs, other.outputs) {
    for (const ModelProgram::State& state : full().states()) {
      const Mirror& source = other.inputs.mirrors[state.input];
      inputs.mirrors[state.input].write(copyOf(programs->device(), source.buffer(), source.type()));
      inputs.mirrors[state.input].push();
    }
  }
  State& operator=(const State&) = delete;
  ~State() = default;

  /// The sides get the mirrors that they lack.
  State(std::shared_ptr<const SessionPrograms> shared, int threadCount, SessionSide in, SessionSide out)
      : programs(std::move(shared)),
        threads(threadCount),
        queue(makeQueue(programs->device(), threads)),
        inputs(std::move(in)),
        outputs(std::move(out)),
        workspace(allocateOn(programs->device(), programs->workspaceBytes(), "the model's buffers")) {
    const Program& program = full().program();
    const Buffers sources = inputs.buffersFor(programs->device(), program.inputTypes());
    Buffers targets =
        outputs.buffersFor(programs->device(), std::span(program.outputTypes()).first(outputs.names.size()));
    for (const ModelProgram::State& state : full().states()) targets.push_back(sources[state.input]);
    for (const ModelProgram& each : programs->all())
      bindings.push_back(each.program().bind(sources, targets, workspace));
  }

  const ModelProgram& full() const { return programs->all().front(); }

  void run(std::size_t place, std::vector<StepProfile>* profile) {
    for (std::size_t index = 0; index < inputs.names.size(); ++index) inputs.mirrors[index].push();
    if (const std::optional<std::size_t> key = full().keyInput()) {
      programs->nextKey(static_cast<std::int64_t*>(inputs.mirrors[*key].elements()));
      inputs.mirrors[*key].push();
    }
    bindings[place]->run(*queue, profile);
    for (Mirror& output : outputs.mirrors) output.pull();
  }

  std::shared_ptr<const SessionPrograms> programs;
  int threads;
  std::unique_ptr<Queue> queue;
  SessionSide inputs;
  SessionSide outputs;
  Buffer workspace;
  std::vector<std::unique_ptr<Binding>> bindings;  // for each program
};

Session::Session(const Model& model, const SessionOptions& options) : state_(std::make_unique<State>(model, options)) {}

Session::State& Session::state() const {
  if (!state_) throw ValueError("the Session was moved from");
  return *state_;
}

Session::Session(const Session& other) : state_(std::make_unique<State>(other.state())) {}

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
  const bool hasText = dtype == DType::String || value.dtype() == DType::String;
  if (hasText) state().inputs.checkHolds(index, value.dtype());
  state().inputs.mirrors[index].write(hasText ? value : toIds(value, dtype));
}

Tensor Session::outputTensor(std::size_t index) const {
  outputType(index);  // refuses one that is not there
  return state().outputs.mirrors[index].read();
}

void Session::run() { state().run(0, nullptr); }

void Session::runFirst(std::int64_t samples) { state().run(state().programs->placeFor(samples), nullptr); }

std::vector<LayerProfile> Session::profile() {
  std::vector<StepProfile> steps;
  state().run(0, &steps);
  return profileOf(steps);
}

void Session::resetStates() {
  for (const ModelProgram::State& carried : state().full().states()) {
    state().inputs.mirrors[carried.input].clear();
    state().inputs.mirrors[carried.input].push();
  }
}

const TensorType& Session::inputType(std::size_t index) const { return state().inputs.typeOf(index); }
const TensorType& Session::outputType(std::size_t index) const { return state().outputs.typeOf(index); }
std::size_t Session::inputIndex(std::string_view name) const { return state().inputs.indexOf(name); }
std::size_t Session::outputIndex(std::string_view name) const { return state().outputs.indexOf(name); }

void* Session::inputData(std::size_t index, DType dtype) {
  state().inputs.checkHolds(index, dtype);
  return state().inputs.mirrors[index].elements();
}

const void* Session::outputData(std::size_t index, DType dtype) const {
  state().outputs.checkHolds(index, dtype);
  return state().outputs.mirrors[index].elements();
}

}  // namespace lamina
