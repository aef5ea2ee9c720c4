#include <lamina/core/ops.hpp>
#include <lamina/core/ops/indexing.hpp>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "core/tensor_access.hpp"
#include "ops/loop_steps.hpp"
#include "ops/rules.hpp"

#include <algorithm>

namespace lamina::ops {

using namespace detail;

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

Tensors joined(const ScanValues& values) {
  Tensors all = values.carries;
  all.insert(all.end(), values.items.begin(), values.items.end());
  return all;
}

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
  const auto isFloat = [](const Tensor& tensor) { return tensor.dtype() == DType::Float32; };
  if (!std::ranges::all_of(before.carries, isFloat) || !std::ranges::all_of(joined(after), isFloat)) {
    throw ValueError("a scan's carries and results must be float32");
  }
  if (!std::ranges::equal(before.carries, after.carries, &Shape::isCompatibleWith, &Tensor::shape, &Tensor::shape)) {
    throw ShapeError("a scan's step must give carries of the shapes that it got");
  }
}

}  // namespace

ScanValues scan(const std::function<ScanValues(const ScanValues&)>& step, const ScanValues& initial) {
  const Dim steps = stepCount(initial.items);
  Tensors operands = joined(initial);
  const bool shapesOnly =
      !std::ranges::all_of(operands, &Tensor::hasValues) &&
      std::ranges::none_of(operands, [](const Tensor& x) { return TensorAccess::graph(x) != nullptr; });

  const auto body = std::make_shared<Graph>(Graph::Role::Inner);
  const auto parameter = [&](const TensorType& type) {
    return shapesOnly ? TensorAccess::abstract(type) : TensorAccess::traced(body, body->add({op::Input{}, {}, type}));
  };
  ScanValues before;
  for (const Tensor& carry : initial.carries) before.carries.push_back(parameter(carry.type()));
  for (const Tensor& item : initial.items) before.items.push_back(parameter({item.shape().slice(1), item.dtype()}));
  OpenLoop loop(parameter({{}, DType::Int32}));
  const ScanValues after = step(before);
  checkStep(before, after);

  Shapes shapes;
  Dim total = 0;
  for (const Tensor& result : joined(after)) {
    shapes.push_back(shapes.size() < after.carries.size() ? result.shape() : Shape{steps} + result.shape());
    total = total + shapes.back().product();
  }
  Tensors results;
  if (shapesOnly) {
    for (const Shape& shape : shapes) results.push_back(TensorAccess::abstract({shape}));
  } else {
    body->setOutputs(joined(after));
    // The step's number is one more sequence if anything reads it, and otherwise a constant that costs nothing.
    operands.push_back(loop.isCounted ? arange(steps) : Tensor::of<std::int32_t>({}, {0}));
    for (const Tensor& captured : body->takeCaptures()) operands.push_back(captured);
    const std::size_t sequences = before.items.size() + (loop.isCounted ? 1 : 0);
    const Tensor flat = apply(op::Scan{body, before.carries.size(), sequences}, operands, {{total}});
    results = unpack(flat, shapes);
  }
  const auto firstItem = results.begin() + std::ssize(after.carries);
  return {{results.begin(), firstItem}, {firstItem, results.end()}};
}

}  // namespace lamina::ops

namespace lamina::detail {

Tensors loopStepsWithin(const Tensor& outside) {
  const std::shared_ptr<Graph>& home = TensorAccess::graph(outside);
  Tensors steps;
  if (!home && !outside.hasValues()) return steps;  // only shapes are being inferred
  for (ops::OpenLoop* loop = ops::OpenLoop::innermost; loop != nullptr; loop = loop->outer) {
    const std::shared_ptr<Graph>& body = TensorAccess::graph(loop->step);
    if (!body || (home && !body->isNewerThan(*home))) break;
    if (loop->sharesDraws) continue;
    loop->isCounted = true;
    steps.push_back(loop->step);
  }
  return steps;
}

void shareDrawsAmongSteps() { ops::OpenLoop::innermost->sharesDraws = true; }

}  // namespace lamina::detail
