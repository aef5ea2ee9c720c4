#include "inference/predictor.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/staging.hpp"
#include "core/tensor_access.hpp"
#include "inference/progress_bar.hpp"
#include "layers/constant.hpp"
#include "models/model_graph.hpp"
#include "models/subclasses.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

constexpr std::size_t cachedShapes = 8;

/// The numbers of the inputs, but for the optional ones that are left out.
std::vector<std::size_t> givenInputs(const Model& model, const Tensors& inputs) {
  const ModelGraph& graph = ModelGraph::of(model);
  std::vector<std::size_t> given;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (!graph.isOptional({index, 0}) || !isLeftOut(inputs[index])) given.push_back(index);
  }
  return given;
}

/// Broadcasting would otherwise pair one sample of an input with all those of another.
void checkSampleCountsMatch(const Model& model, const Tensors& inputs) {
  if (inputs.size() != ModelGraph::of(model).inputs().symbols().size()) return;
  const std::vector<std::size_t> given = givenInputs(model, inputs);
  for (const std::size_t index : given) {
    if (index != given[0] && model.inputs()[index].shape().front() == model.inputs()[given[0]].shape().front() &&
        inputs[index].shape().front() != inputs[given[0]].shape().front()) {
      const std::vector<std::string> names = model.inputNames();
      fail<ShapeError>("the input {} has {} samples, but {} has {}", quote(names[given[0]]),
                       inputs[given[0]].shape()[0], quote(names[index]), inputs[index].shape()[0]);
    }
  }
}

/// Of a batch of so many `samples`, or without a number, of the whole inputs.
std::vector<TensorType> batchTypes(const Tensors& inputs, std::optional<std::int64_t> samples) {
  std::vector<TensorType> types;
  for (const Tensor& input : inputs) {
    types.push_back({samples && !isLeftOut(input) ? input.shape().with(0, *samples) : input.shape(), input.dtype()});
  }
  return types;
}

}  // namespace

std::optional<std::int64_t> sampleCount(const Model& model, const Tensors& inputs) {
  const std::vector<std::size_t> given = givenInputs(model, inputs);
  const auto hasFreeBatch = [](const Symbol& symbol) { return symbol.shape().rank() > 0 && symbol.shape()[0] == None; };
  const auto matchesFirst = [&](std::size_t index) {
    return inputs[index].rank() > 0 && inputs[index].shape()[0] == inputs[given[0]].shape()[0];
  };
  const ModelGraph& graph = ModelGraph::of(model);
  const bool splits = !given.empty() && std::ranges::all_of(given, matchesFirst) &&
                      std::ranges::all_of(graph.inputs().symbols(), hasFreeBatch) &&
                      std::ranges::all_of(graph.outputs().symbols(), hasFreeBatch);
  return splits ? std::optional(inputs[given[0]].shape()[0].value()) : std::nullopt;
}

void buildFor(const Model& model, const Tensors& inputs) {
  if (model.isBuilt()) return;
  Tensors types;
  for (const Tensor& input : inputs) types.push_back(TensorAccess::abstract(input.type()));
  Evaluation::ofShapes().call(model, types, {}, {}, false);
}

std::vector<Dim> measureTexts(const Model& model, const Tensors& inputs, const std::vector<TensorType>& types,
                              std::int64_t first) {
  if (std::ranges::count(types, DType::String, &TensorType::dtype) == 0) return {};
  Tensors batch;
  for (const TensorType& type : types) {
    const Tensor& input = inputs[batch.size()];
    if (type.dtype != DType::String) {
      batch.push_back(TensorAccess::abstract(type));
    } else {
      batch.push_back(type == input.type() ? input : ops::slice(input, {{first, first + type.shape[0].value()}}));
    }
  }
  Evaluation evaluation = Evaluation::ofShapes();
  runModel(model, evaluation, batch);
  return evaluation.textLengths();
}

Predictor& Predictor::of(const Model& model) {
  const std::scoped_lock lock(LayerAccess::state(model).mutex);
  std::shared_ptr<Predictor>& predictor = ModelGraph::of(model).predictor();
  if (!predictor) predictor = std::make_shared<Predictor>();
  return *predictor;
}

Tensors Predictor::predict(const Model& model, const Tensors& inputs, const PredictOptions& options) {
  if (options.batchSize < 1) fail<ValueError>("batchSize must be at least 1, but got {}", options.batchSize);
  buildFor(model, inputs);
  checkSampleCountsMatch(model, inputs);
  ThreadPool& pool = sharedThreadPool(options.threads);
  const std::int64_t samples = sampleCount(model, inputs).value_or(0);
  const bool inBatches = samples > options.batchSize;

  std::optional<ProgressBar> bar;
  if (options.verbose && inBatches) bar.emplace();
  // One plan has the weights of one instant, so the usual call needs no Instant of its own.
  std::optional<Instant> instant;
  if (inBatches) instant.emplace(statePartsOf(model));
  std::optional<Runner> runner;
  std::vector<TensorAssembly> outputs;
  for (std::int64_t first = 0; first == 0 || (inBatches && first < samples); first += options.batchSize) {
    const std::int64_t count = std::min(options.batchSize, samples - first);
    const std::vector<TensorType> types = batchTypes(inputs, inBatches ? std::optional(count) : std::nullopt);
    const Key key{types, measureTexts(model, inputs, types, first), variantOf(model)};
    if (!runner || runner->key != key) giveBack(std::exchange(runner, borrow(key)));
    if (!runner) {
      if (!instant) instant.emplace(statePartsOf(model));
      runner = compile(model, key);
    }
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const std::int64_t start = isLeftOut(inputs[index]) ? 0 : first * inputs[index].shape().slice(1).elementCount();
      stage(inputs[index], start, types[index].shape.elementCount(), runner->executor.input(index));
    }
    runner->compiled->run(runner->executor, pool);
    outputs.resize(runner->executor.outputTypes().size());
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      outputs[index].append(runner->executor.outputTypes()[index], runner->executor.output(index));
    }
    if (bar) bar->show("Predicting", first + count, samples);
  }

  giveBack(std::move(runner));
  Tensors results;
  for (TensorAssembly& output : outputs) results.push_back(output.finish());
  return results;
}

Predictor::Entry& Predictor::entryFor(const Key& key) {
  if (const auto known = std::ranges::find(entries_, key, &Entry::key); known != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, known);
  } else {
    entries_.push_front({key});
  }
  return entries_.front();
}

std::optional<Predictor::Runner> Predictor::borrow(const Key& key) {
  std::unique_lock lock(mutex_);
  if (std::ranges::find(entries_, key, &Entry::key) == entries_.end()) return std::nullopt;
  Entry& entry = entryFor(key);
  const std::shared_ptr<const CompiledModel> compiled = entry.compiled;
  if (!compiled || !compiled->isCurrent()) return std::nullopt;
  if (entry.idle.empty()) {
    lock.unlock();
    return Runner{key, compiled, compiled->makeExecutor()};
  }
  Runner runner{key, compiled, std::move(entry.idle.back())};
  entry.idle.pop_back();
  return runner;
}

Predictor::Runner Predictor::compile(const Model& model, const Key& key) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<std::mutex> compiling = entryFor(key).compiling;
  lock.unlock();
  const std::scoped_lock turn(*compiling);
  if (std::optional<Runner> runner = borrow(key)) return std::move(*runner);

  std::shared_ptr<const CompiledModel> compiled;
  try {
    compiled = std::make_shared<const CompiledModel>(model, key.types, KeptState::OfNoLayers, key.textLengths);
  } catch (...) {
    lock.lock();
    entries_.remove_if([&](const Entry& entry) { return entry.key == key && !entry.compiled; });
    throw;
  }
  lock.lock();
  if (Entry& entry = entryFor(key); !entry.compiled || entry.compiled->isOutdated()) entry = {key, compiling, compiled};
  // Only now, so that the new plan could take over the packed weights that did not change.
  entries_.remove_if([](const Entry& entry) { return entry.compiled && entry.compiled->isOutdated(); });
  while (entries_.size() > cachedShapes) entries_.pop_back();
  lock.unlock();
  return {key, compiled, compiled->makeExecutor()};
}

void Predictor::giveBack(std::optional<Runner> runner) {
  if (!runner) return;
  const std::scoped_lock lock(mutex_);
  const auto entry = std::ranges::find(entries_, runner->compiled, &Entry::compiled);
  if (entry != entries_.end()) entry->idle.push_back(std::move(runner->executor));
}

}  // namespace lamina::detail

namespace lamina {

using namespace detail;

Tensors Model::predict(const Tensors& inputs, const PredictOptions& options) const {
  return Predictor::of(*this).predict(*this, inputs, options);
}

Tensor Model::predict(const Tensor& input, const PredictOptions& options) const {
  return onlyOutput(*this, predict(Tensors{input}, options), "predict with a list of inputs");
}

}  // namespace lamina
