#include "keras/weights/optimizer_state.hpp"

#include "core/fail.hpp"
#include "models/model_graph.hpp"

namespace lamina::detail {
namespace {

std::string pathOf(std::size_t index, std::string_view group = "optimizer") {
  return fmt::format("{}/vars/{}", group, index);
}

/// A model with float16 layers wraps its optimizer in one that scales the loss, whatever its config says.
std::string_view groupOf(const Hdf5Reader& file) {
  constexpr std::string_view inner = "optimizer/inner_optimizer";
  return file.contains(pathOf(0, inner)) ? inner : "optimizer";
}

Tensor readArray(const Hdf5Reader& file, std::size_t index, const TensorType& type) {
  const std::string path = pathOf(index, groupOf(file));
  if (file.shape(path) != type.shape) {
    fail<FormatError>("its variable {} has the shape {}, not {}", index, file.shape(path), type.shape);
  }
  return file.read(path, type.dtype);
}

OptimizerState readState(const Hdf5Reader& file, const Model& model, const Optimizer& optimizer) {
  std::size_t stored = 0;
  while (file.contains(pathOf(stored, groupOf(file)))) ++stored;
  OptimizerState state;
  std::size_t next = optimizer.learningRate().isSchedule() ? 1 : 2;
  if (stored > 0) state.iterations = readArray(file, 0, {{}, DType::Int64}).values<std::int64_t>()[0];
  if (stored <= next) return state;

  const std::vector<Tensor*> tensors = inKerasOrder(state, optimizer, model);
  // Early releases of Keras 3 gave SGD variables that it never read.
  if (!tensors.empty() && stored != next + tensors.size()) {
    fail<FormatError>("it has {} variables, where the trainable weights need {}", stored, next + tensors.size());
  }
  for (Tensor* tensor : tensors) *tensor = readArray(file, next++, tensor->type());
  return state;
}

}  // namespace

void readOptimizerState(const Hdf5Reader& file, const Model& model, Change& change) {
  const ModelGraph& graph = ModelGraph::of(model);
  Compilation compilation = *graph.compilation().get();
  if (!compilation.stateProblem.empty()) return;
  try {
    change.set(graph.optimizerState(), readState(file, model, compilation.optimizer()));
  } catch (const Error& error) {
    compilation.stateProblem =
        fmt::format("the file's optimizer cannot be resumed ({}): give an optimizer to start afresh", error.what());
    change.set(graph.compilation(), std::move(compilation));
  }
}

void writeOptimizerState(Hdf5Writer& file, const Model& model, const Optimizer& optimizer, OptimizerState state) {
  std::size_t next = 0;
  file.addArray(pathOf(next++), Tensor::of<std::int64_t>({}, {state.iterations}));
  const LearningRate rate = optimizer.learningRate();
  if (!rate.isSchedule()) file.addArray(pathOf(next++), Tensor::full({}, static_cast<float>(rate.at(0))));
  if (state.slots.empty()) return;
  for (const Tensor* tensor : inKerasOrder(state, optimizer, model)) file.addArray(pathOf(next++), *tensor);
}

}  // namespace lamina::detail
