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

std::vector<std::string> numberedArrays(const Hdf5Reader& file) {
  std::vector<std::string> paths;
  for (const std::string_view group = groupOf(file); file.contains(pathOf(paths.size(), group));) {
    paths.push_back(pathOf(paths.size(), group));
  }
  return paths;
}

class StateReader {
 public:
  StateReader(const Hdf5Reader& file, std::vector<std::string> paths) : file_(&file), paths_(std::move(paths)) {}

  OptimizerState read(const Layer& layer, const Optimizer& optimizer, SlotOrder order) {
    OptimizerState state;
    // The first releases counted steps only where the rule needs that.
    if (left() > 0 && (order != SlotOrder::SlotBySlot || file_->shape(paths_[0]).rank() == 0)) {
      state.iterations = take({{}, DType::Int64}).values<std::int64_t>()[0];
    }
    if (order == SlotOrder::Keras3 && !optimizer.learningRate().isSchedule()) ++next_;
    if (left() <= 0) return state;

    const std::vector<Tensor*> tensors = inKerasOrder(state, optimizer, layer, order);
    // Some releases gave SGD, and Adam without amsgrad, one more variable for each weight that they never read.
    const bool hasSpares = order == SlotOrder::SlotBySlot && optimizer.className() == "Adam" &&
                           left() == std::ssize(tensors) + std::ssize(state.slots);
    if (!tensors.empty() && left() != std::ssize(tensors) && !hasSpares) {
      fail<FormatError>("it has {} variables, where the trainable weights need {}", paths_.size(),
                        next_ + tensors.size());
    }
    for (Tensor* tensor : tensors) *tensor = take(tensor->type());
    return state;
  }

 private:
  std::ptrdiff_t left() const { return std::ssize(paths_) - next_; }

  Tensor take(const TensorType& type) {
    const std::string& path = paths_.at(next_);
    if (file_->shape(path) != type.shape) {
      fail<FormatError>("its variable {} has the shape {}, not {}", next_, file_->shape(path), type.shape);
    }
    ++next_;
    return file_->read(path, type.dtype);
  }

  const Hdf5Reader* file_;
  std::vector<std::string> paths_;
  std::ptrdiff_t next_ = 0;
};

OptimizerState readOldState(const Hdf5Reader& file, const Model& model, const Optimizer& optimizer) {
  constexpr const char* group = "optimizer_weights";
  if (!file.contains(group)) return StateReader(file, numberedArrays(file)).read(model, optimizer, SlotOrder::TfKeras);
  std::vector<std::string> paths = file.texts(group, "weight_names").value_or(std::vector<std::string>());
  const std::string first = paths.empty() ? "" : paths[0];
  for (std::string& path : paths) path = fmt::format("{}/{}", group, path);
  const SlotOrder order = first.ends_with("/iteration") ? SlotOrder::Keras3
                          : first == "iteration:0"      ? SlotOrder::TfKeras
                                                        : SlotOrder::SlotBySlot;
  return StateReader(file, std::move(paths)).read(model, optimizer, order);
}

}  // namespace

OptimizerState readOptimizerState(const Hdf5Reader& file, const Layer& layer, const Optimizer& optimizer) {
  return StateReader(file, numberedArrays(file)).read(layer, optimizer, SlotOrder::Keras3);
}

void resumeOptimizer(const Hdf5Reader& file, const Model& model, Change& change) {
  const ModelGraph& graph = ModelGraph::of(model);
  Compilation compilation = *graph.compilation().get();
  if (!compilation.stateProblem.empty()) return;
  try {
    change.set(graph.optimizerState(), readOptimizerState(file, model, compilation.optimizer()));
  } catch (const Error& error) {
    compilation.stateProblem =
        fmt::format("the file's optimizer cannot be resumed ({}): give an optimizer to start afresh", error.what());
    change.set(graph.compilation(), std::move(compilation));
  }
}

void resumeOldOptimizer(const Hdf5Reader& file, const Model& model, Change& change) {
  const ModelGraph& graph = ModelGraph::of(model);
  try {
    change.set(graph.optimizerState(), readOldState(file, model, graph.compilation().get()->optimizer()));
  } catch (const Error&) {
    change.set(graph.optimizerState(), OptimizerState());
  }
}

void writeOptimizerState(Hdf5Writer& file, const Layer& layer, const Optimizer& optimizer, OptimizerState state) {
  std::size_t next = 0;
  file.addArray(pathOf(next++), Tensor::of<std::int64_t>({}, {state.iterations}));
  const LearningRate rate = optimizer.learningRate();
  if (!rate.isSchedule()) file.addArray(pathOf(next++), Tensor::full({}, static_cast<float>(rate.at(0))));
  if (state.slots.empty()) return;
  for (const Tensor* tensor : inKerasOrder(state, optimizer, layer)) file.addArray(pathOf(next++), *tensor);
}

}  // namespace lamina::detail
