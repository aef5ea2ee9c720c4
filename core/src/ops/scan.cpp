#include "ops/scan.hpp"

#include <lamina/core/ops/indexing.hpp>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "core/tensor_access.hpp"
#include "ir/lists.hpp"
#include "ops/rules.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// A loop whose step is being traced. They form a stack on each thread.
struct OpenLoop {
  explicit OpenLoop(Tensor number) : step(std::move(number)), outer(std::exchange(innermost, this)) {}
  OpenLoop(const OpenLoop&) = delete;
  OpenLoop& operator=(const OpenLoop&) = delete;
  ~OpenLoop() { innermost = outer; }

  static inline thread_local OpenLoop* innermost = nullptr;
  Tensor step;
  OpenLoop* outer;
  bool isCounted = false;
  bool sharesDraws = false;
};

Dim stepCount(const Tensors& items) {
  if (items.empty()) throw ValueError("scan needs a sequence to loop over");
  Dim steps = None;
  for (const Tensor& item : items) {
    if (!item.shape().front().isCompatibleWith(steps)) {
      fail<ShapeError>("scan got sequences of {} and {} steps", steps, item.shape()[0]);
    }
    if (!steps.isKnown()) steps = item.shape()[0];
  }
  return steps;
}

void checkStep(const ScanValues& before, const ScanValues& after) {
  if (std::ranges::count(joined(after.carries, after.items), DType::String, &Tensor::dtype) != 0) {
    throw ValueError("a scan's carries and results must be numbers");
  }
  if (!std::ranges::equal(before.carries, after.carries, &Shape::isCompatibleWith, &Tensor::shape, &Tensor::shape)) {
    throw ShapeError("a scan's step must give carries of the shapes that it got");
  }
  for (std::size_t index = 0; index < before.carries.size(); ++index) {
    if (before.carries[index].dtype() == after.carries[index].dtype()) continue;
    fail<ValueError>("a scan's step got a carry of {}, but gave {} in its place",
                     toString(before.carries[index].dtype()), toString(after.carries[index].dtype()));
  }
}

}  // namespace

ScanValues loop(const std::function<ScanValues(const ScanValues&)>& step, const ScanValues& initial, Dim steps,
                bool isReversed) {
  Tensors operands = joined(initial.carries, initial.items);
  const bool shapesOnly = !std::ranges::all_of(operands, &Tensor::hasValues) && !recorderOf(operands);
  const auto body = std::make_shared<Graph>(Graph::Role::Inner);
  const auto parameter = [&](const TensorType& type) {
    return shapesOnly ? TensorAccess::abstract(type) : addInput(body, type);
  };
  ScanValues before;
  for (const Tensor& carry : initial.carries) before.carries.push_back(parameter(carry.type()));
  for (const Tensor& item : initial.items) before.items.push_back(parameter({item.shape().slice(1), item.dtype()}));
  OpenLoop open(parameter({{}, DType::Int32}));
  const ScanValues after = step(before);
  checkStep(before, after);

  TensorTypes types = typesOf(after.carries);
  for (const Tensor& item : after.items) types.push_back({Shape{steps} + item.shape(), item.dtype()});
  Tensors results;
  if (shapesOnly || types.empty()) {
    std::ranges::transform(types, std::back_inserter(results), TensorAccess::abstract);
  } else {
    body->setOutputs(joined(after.carries, after.items));
    // The step's number is one more sequence if anything reads it, and otherwise a constant that costs nothing.
    operands.push_back(open.isCounted ? ops::arange(steps) : Tensor::of<std::int32_t>({}, {0}));
    const std::size_t sequences = before.items.size() + (open.isCounted ? 1 : 0);
    results = applyAll(op::Scan{body, steps, before.carries.size(), sequences, isReversed},
                       joined(operands, body->takeCaptures()), types);
  }
  auto [carries, items] = splitAt(results, after.carries.size());
  return {std::move(carries), std::move(items)};
}

Tensors randomOperands(const Tensor& key) {
  const std::shared_ptr<Graph>& home = TensorAccess::graph(key);
  Tensors operands{key};
  if (!home && !key.hasValues()) return operands;  // only shapes are being inferred
  for (OpenLoop* open = OpenLoop::innermost; open != nullptr; open = open->outer) {
    const std::shared_ptr<Graph>& body = TensorAccess::graph(open->step);
    if (!body || (home && !body->isNewerThan(*home))) break;
    if (open->sharesDraws) continue;
    open->isCounted = true;
    operands.push_back(open->step);
  }
  return operands;
}

void shareDrawsAmongSteps() { OpenLoop::innermost->sharesDraws = true; }

}  // namespace lamina::detail

namespace lamina {

ScanValues ops::scan(const std::function<ScanValues(const ScanValues&)>& step, const ScanValues& initial) {
  return detail::loop(step, initial, detail::stepCount(initial.items), false);
}

}  // namespace lamina
