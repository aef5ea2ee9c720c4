#include "engine/fields.hpp"
#include "layers/evaluation.hpp"
#include "layers/naming.hpp"
#include "layers/nesting.hpp"
#include "recurrent/settings.hpp"

#include <map>

namespace lamina {

using namespace detail;

StackedRNNCells::StackedRNNCells(std::initializer_list<AnyLayer> cells, const LayerOptions& options)
    : LayerOf(options.name) {
  for (const AnyLayer& each : cells) cells_.push_back(asCell(each.handle).share());
  checkNesting(cells_);
}

StackedRNNCells::StackedRNNCells(Layers cells, const LayerOptions& options)
    : LayerOf(options.name), cells_(std::move(cells)) {
  checkNesting(cells_);
}

void StackedRNNCells::describe(Fields& fields) { fields.required("cells", cells_); }

const Cell& StackedRNNCells::cell(std::size_t index) const {
  return asCell(index < cells_.size() ? cells_[index] : nullptr);
}

void StackedRNNCells::build(const Shapes& /*inputs*/, Builder& builder) const {
  std::map<std::string, long> counts;
  for (std::size_t index = 0; index < cells_.size(); ++index) {
    const std::string stem = snakeCase(cell(index).className());
    builder.addLayer("cells/" + numberedName(stem, counts[stem]++), cell(index));
  }
}

Tensor StackedRNNCells::project(const Tensor& x, const Shape& rows, Context& context) const {
  Context first = Evaluation::enter(context, cell(0), {x.shape()});
  return cell(0).project(x, rows, first);
}

Shapes StackedRNNCells::stateShapes(const Shape& projected) const {
  Shapes shapes;
  for (std::size_t index = 0; index < cells_.size(); ++index) {
    for (const Shape& shape : cell(index).stateShapes(projected)) shapes.push_back(shape);
  }
  return shapes;
}

Tensors StackedRNNCells::step(const Tensor& projected, const Tensors& states, Context& context) const {
  Tensors results{projected};
  auto next = states.begin();
  for (std::size_t index = 0; index < cells_.size(); ++index) {
    const Cell& current = cell(index);
    Context own = Evaluation::enter(context, current, {results[0].shape()});
    const auto first = std::exchange(next, next + std::ssize(current.stateShapes(projected.shape())));
    const Tensors stepped = current.step(
        index == 0 ? projected : current.project(results[0], results[0].shape().slice(0, 1), own), {first, next}, own);
    results[0] = stepped[0];
    results.insert(results.end(), stepped.begin() + 1, stepped.end());
  }
  return results;
}

}  // namespace lamina
