#include "inference/session_programs.hpp"

#include "core/fail.hpp"
#include "core/random.hpp"
#include "inference/streaming.hpp"
#include "models/subclasses.hpp"

#include <algorithm>

namespace lamina::detail {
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

constexpr std::int64_t mostCounts = 1024;

Dim samplesIn(const TensorType& type) { return type.shape.rank() > 0 ? type.shape[0] : None; }

}  // namespace

SessionPrograms::SessionPrograms(const Model& model, const SessionOptions& options)
    : device_(&deviceOf(options.device)), rounding_(Rounding::of(model, options.precision)) {
  const Instant instant(statePartsOf(model));
  const std::vector<TensorType> types = chooseInputTypes(model, options.inputShapes);
  if (options.stateful) checkStreams(model, types);
  add(model, types, options.stateful);
  if (options.fewestSamples) addFewer(model, types, options);
  if (programs_[0].keyInput()) seed_ = static_cast<std::int64_t>(nextSeed());
}

void SessionPrograms::add(const Model& model, const std::vector<TensorType>& types, bool isStreaming) {
  Trace trace;
  Tensors inputs;
  for (const TensorType& type : types) inputs.push_back(trace.input(type));
  Evaluation evaluation = Evaluation::into(trace, true);
  evaluation.states.isStreaming = isStreaming;
  const Tensors outputs = runModel(model, evaluation, inputs).values;
  programs_.emplace_back(*device_, trace, evaluation, outputs, rounding_, ModelProgram::StateUpdate::InPlace);
}

void SessionPrograms::addFewer(const Model& model, std::vector<TensorType> types, const SessionOptions& options) {
  const Dim most = samplesIn(types[0]);
  const std::int64_t fewest = options.fewestSamples.value();
  if (fewest < 1 || fewest > most.valueOr(0)) {
    fail<ValueError>("fewestSamples must be from 1 to the {} of the first input, but got {}", most, fewest);
  }
  if (most.value() - fewest >= mostCounts) {
    fail<ValueError>("a Session takes at most {} different numbers of samples, not all from {} to {}", mostCounts,
                     fewest, most);
  }
  const auto require = [](bool holds) {
    if (!holds) throw ShapeError("to run fewer samples, each input, output and state must have them along axis 0");
  };
  const ModelProgram& full = programs_[0];
  for (std::int64_t samples = most.value() - 1; samples >= fewest; --samples) {
    const auto isStartOf = [&](const TensorType& part, const TensorType& whole) {
      return samplesIn(whole) == most && part == TensorType{whole.shape.with(0, samples), whole.dtype};
    };
    for (TensorType& type : types) {
      require(samplesIn(type) == samples + 1);
      type.shape[0] = samples;
    }
    add(model, types, options.stateful);
    const ModelProgram& fewer = programs_.back();
    require(std::ranges::equal(fewer.program().outputTypes(), full.program().outputTypes(), isStartOf) &&
            fewer.keyInput() == full.keyInput());
  }
}

std::size_t SessionPrograms::placeFor(std::int64_t samples) const {
  const std::int64_t most = samplesIn(programs_[0].program().inputTypes()[0]).valueOr(1);
  const std::int64_t fewest = most + 1 - std::ssize(programs_);
  if (samples < fewest || samples > most) {
    fail<ValueError>("the Session runs from {} to {} samples, not {}: see fewestSamples", fewest, most, samples);
  }
  return most - samples;
}

std::int64_t SessionPrograms::workspaceBytes() const {
  std::int64_t bytes = 0;
  for (const ModelProgram& each : programs_) bytes = std::max(bytes, each.program().workspaceBytes());
  return bytes;
}

void SessionPrograms::nextKey(std::int64_t* key) const {
  key[0] = seed_;
  key[1] = runs_++;
}

}  // namespace lamina::detail
