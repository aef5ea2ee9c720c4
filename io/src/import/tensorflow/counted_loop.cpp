#include "import/tensorflow/counted_loop.hpp"

#include <cstdlib>

namespace lamina::detail::tf {
namespace {

/// Which of a function's edges differ from step to step.
class Variation {
 public:
  /// The variables that the `step` hands on unchanged do not.
  Variation(const Function& function, const Function& step) : step_(&step), varies_(function.nodes.size()) {
    for (std::size_t index = 1; index < varies_.size(); ++index) {
      const Node& node = function.nodes[index];
      varies_[index] = node.isRandom() || !node.bodies.empty() || std::ranges::any_of(node.inputs, std::cref(*this));
    }
  }

  bool operator()(Edge edge) const {
    if (edge.node != 0) return edge.isNone() || varies_[edge.node];
    return edge.output >= std::ssize(step_->results) || step_->results[edge.output] != edge;
  }

 private:
  const Function* step_;
  std::vector<bool> varies_;
};

class CountedLoop {
 public:
  CountedLoop(const Operands& in, const Function& condition, const Function& step)
      : in_(&in), condition_(&condition), step_(&step), varies_(step, step) {}

  std::optional<Values> run() {
    if (step_->results.size() != in_->values.size() || condition_->results.size() != 1 || in_->node->assigns())
      return std::nullopt;
    findCounters();
    const std::optional<std::int64_t> steps = countSteps();
    if (!steps) return std::nullopt;
    steps_ = *steps;
    if (steps_ == 0) return in_->values;
    findSequences();
    sortVariables();
    return scan();
  }

 private:
  struct Counter {
    std::int64_t start;
    std::int64_t stride;
  };

  /// What does not vary is the same outside the loop.
  Operands steady(const Function& function, Edge edge) const {
    return {in_->machine, in_->node, in_->machine->evaluate(function, in_->values, {edge})};
  }

  const Counter* counterAt(Edge edge) const {
    const auto found = edge.node == 0 ? counters_.find(edge.output) : counters_.end();
    return found != counters_.end() ? &found->second : nullptr;
  }

  void findCounters() {
    const auto isKnownInteger = [](const Value& value) {
      const auto* tensor = std::get_if<Tensor>(&value);
      return tensor != nullptr && tensor->hasValues() && tensor->rank() == 0 &&
             (tensor->dtype() == DType::Int32 || tensor->dtype() == DType::Int64);
    };
    for (int variable = 0; variable < std::ssize(step_->results); ++variable) {
      const Node& next = step_->sourceOf(step_->results[variable]);
      if ((next.op != "AddV2" && next.op != "Add" && next.op != "Sub") || next.inputs.size() != 2 ||
          next.inputs[0] != Edge{0, variable} || varies_(next.inputs[1]) || !isKnownInteger(in_->values[variable])) {
        continue;
      }
      const Operands stride = steady(*step_, next.inputs[1]);
      if (isKnownInteger(stride.values[0]))
        counters_[variable] = {in_->axis(variable), std::int64_t{stride.axis(0)} * (next.op == "Sub" ? -1 : 1)};
    }
  }

  /// The condition must be comparisons of counters, all of which have to hold.
  std::optional<std::int64_t> countSteps() const {
    const Variation varies(*condition_, *step_);
    std::optional<std::int64_t> least;
    std::set<Edge> seen;
    for (Edges terms = condition_->results; !terms.empty();) {
      const Edge edge = terms.back();
      terms.pop_back();
      const Node& term = condition_->sourceOf(edge);
      if (!seen.insert(edge).second) continue;
      if (term.op == "LogicalAnd") {
        terms.insert(terms.end(), term.inputs.begin(), term.inputs.end());
        continue;
      }
      const bool rises = term.op.starts_with("Less");
      if ((!rises && !term.op.starts_with("Greater")) || term.inputs.size() != 2 || varies(term.inputs[1]))
        return std::nullopt;
      const Counter* counter = counterAt(term.inputs[0]);
      if (counter == nullptr || (rises ? counter->stride <= 0 : counter->stride >= 0)) return std::nullopt;
      const std::int64_t distance = (steady(*condition_, term.inputs[1]).axis(0) - counter->start) * (rises ? 1 : -1) +
                                    (term.op.ends_with("Equal") ? 1 : 0);
      const std::int64_t steps = distance <= 0 ? 0 : (distance - 1) / std::abs(counter->stride) + 1;
      least = std::min(least.value_or(steps), steps);
    }
    return least;
  }

  Tensor valuesOf(const Counter& counter) const {
    const Tensor ones = ops::broadcastTo(in_->machine->anchored(Operand(1).tensor()), {steps_});
    return (ops::cumsum(ones) - 1) * counter.stride + counter.start;
  }

  /// The items that the steps read from lists, and their products with weights, are made for all steps at once.
  void findSequences() {
    for (int index = 1; index < std::ssize(step_->nodes); ++index) {
      const Node& node = step_->nodes[index];
      if (node.inputs.size() < 2) continue;
      const Counter* counter = counterAt(node.inputs[1]);
      if (node.op == "TensorListGetItem" && counter != nullptr && !varies_(node.inputs[0])) {
        const Tensor stack = applyOp(*in_, "TensorListStack", steady(*step_, node.inputs[0]).values);
        const bool readsAll = counter->start == 0 && counter->stride == 1 && stack.shape()[0] == steps_;
        sequences_[index] = readsAll ? stack : ops::take(stack, valuesOf(*counter));
      }
      const auto rows = sequences_.find(node.inputs[0].node);
      const bool worksOnRows =
          node.op == "BiasAdd" || (node.op == "MatMul" && !node.attributes.get("transpose_a", false));
      if (!worksOnRows || rows == sequences_.end() || rows->second.rank() != 3 || varies_(node.inputs[1])) continue;
      const Shape shape = rows->second.shape();
      const Tensor all =
          applyOp(*in_, node.op,
                  {ops::reshape(rows->second, {shape[0] * shape[1], shape[2]}), steady(*step_, node.inputs[1])[0]},
                  node.attributes);
      sequences_[index] = ops::reshape(all, shape.with(2, all.shape().back()));
    }
  }

  /// Whether each step writes the next item of a list, which nothing else reads, until it is full.
  bool isCollected(int variable) const {
    const Node& next = step_->sourceOf(step_->results[variable]);
    const auto* list = std::get_if<TensorList>(&in_->values[variable]);
    if (list == nullptr || next.op != "TensorListSetItem" || next.inputs.size() != 3 ||
        next.inputs[0] != Edge{0, variable})
      return false;
    const Counter* counter = counterAt(next.inputs[1]);
    return counter != nullptr && counter->start == 0 && counter->stride == 1 && list->size <= steps_ &&
           isOnlyWritten(variable);
  }

  /// For a list of one slot, into which each step writes what it also carries on in another variable: that variable.
  std::optional<int> twinOf(int variable) const {
    const Node& next = step_->sourceOf(step_->results[variable]);
    const auto* list = std::get_if<TensorList>(&in_->values[variable]);
    if (list == nullptr || list->size != 1 || next.op != "TensorListSetItem" || next.inputs.size() != 3 ||
        varies_(next.inputs[1]))
      return std::nullopt;
    const auto twin = std::ranges::find(step_->results, next.inputs[2]);
    const bool isCarried =
        twin != step_->results.end() && !isList(static_cast<int>(twin - step_->results.begin())) && !twin->isNone();
    return isCarried && isOnlyWritten(variable) ? std::optional(static_cast<int>(twin - step_->results.begin()))
                                                : std::nullopt;
  }

  bool isOnlyWritten(int list) const {
    Edges others = step_->results;
    others[list] = step_->sourceOf(others[list]).inputs[2];
    return !step_->edgesBehind(others).contains({0, list});
  }

  void sortVariables() {
    for (int variable = 0; variable < std::ssize(step_->results); ++variable) {
      if (step_->results[variable].isNone() || !varies_({0, variable}) || counters_.contains(variable)) continue;
      if (const std::optional<int> twin = twinOf(variable)) {
        twins_.emplace(variable, *twin);
      } else {
        (isCollected(variable) ? collected_ : carried_).push_back(variable);
      }
    }
    for (const int variable : carried_) wanted_.push_back(step_->results[variable]);
    for (const int variable : collected_) wanted_.push_back(step_->sourceOf(step_->results[variable]).inputs[2]);
    std::set<int> given;
    for (const auto& [node, sequence] : sequences_) given.insert(node);
    const std::set<Edge> read = step_->edgesBehind(wanted_, given);
    for (const Edge edge : read) {
      if (counterAt(edge) != nullptr || given.contains(edge.node)) stepped_.push_back(edge);
    }
  }

  bool isList(int variable) const { return std::holds_alternative<TensorList>(in_->values[variable]); }

  Tensor asCarry(const Value& value) const {
    return std::holds_alternative<TensorList>(value) ? applyOp(*in_, "TensorListStack", Values(1, value))
                                                     : in_->machine->tensorOf(value);
  }

  Value fromCarry(int variable, const Tensor& carry) const {
    return isList(variable) ? Value(TensorList{carry.shape()[0].value(), carry}) : carry;
  }

  /// Only a trial of the first step shows the type of the items in a list that is still empty.
  Tensor firstCarry(int variable) const {
    if (!isList(variable) || in_->as<TensorList>(variable).stack) return asCarry(in_->values[variable]);
    const Tensor after = asCarry(steady(*step_, step_->results[variable]).values[0]);
    if (after.shape()[0] != in_->as<TensorList>(variable).size) throw ShapeError("its list grows");
    return applyOp(*in_, "ZerosLike", Values(1, after));
  }

  ScanValues takeStep(const ScanValues& before) const {
    Values arguments = in_->values;
    std::map<int, Value> given;
    for (std::size_t place = 0; place < carried_.size(); ++place)
      arguments[carried_[place]] = fromCarry(carried_[place], before.carries[place]);
    for (std::size_t place = 0; place < stepped_.size(); ++place) {
      const auto [node, output] = stepped_[place];
      (node == 0 ? arguments[output] : given[node]) = before.items[place];
    }
    ScanValues after;
    for (const Value& value : in_->machine->evaluate(*step_, arguments, wanted_, given))
      (after.carries.size() < carried_.size() ? after.carries : after.items).push_back(asCarry(value));
    return after;
  }

  Values scan() const {
    ScanValues initial;
    for (const int variable : carried_) initial.carries.push_back(firstCarry(variable));
    for (const Edge edge : stepped_) {
      const Counter* counter = counterAt(edge);
      initial.items.push_back(counter != nullptr ? ops::cast(valuesOf(*counter), (*in_)[edge.output].dtype())
                                                 : in_->machine->anchored(sequences_.at(edge.node)));
    }
    if (initial.items.empty()) initial.items.push_back(valuesOf({0, 1}));
    const ScanValues last = ops::scan([this](const ScanValues& before) { return takeStep(before); }, initial);
    Values results = in_->values;
    for (const auto& [variable, counter] : counters_)
      results[variable] =
          integersAs((*in_)[variable].dtype(), {}, {(Dim(counter.stride) * steps_ + counter.start).value()});
    for (std::size_t place = 0; place < carried_.size(); ++place)
      results[carried_[place]] = fromCarry(carried_[place], last.carries[place]);
    for (std::size_t place = 0; place < collected_.size(); ++place)
      results[collected_[place]] = TensorList{steps_, last.items[place]};
    for (const auto& [list, twin] : twins_) results[list] = TensorList{1, ops::expandDims(asCarry(results[twin]), 0)};
    return results;
  }

  const Operands* in_;
  const Function* condition_;
  const Function* step_;
  Variation varies_;
  std::map<int, Counter> counters_;  // by variable
  std::int64_t steps_ = 0;
  std::map<int, Tensor> sequences_;  // by node
  std::vector<int> carried_;
  std::vector<int> collected_;
  std::map<int, int> twins_;
  Edges wanted_;   // the next carries, and then the items to collect
  Edges stepped_;  // the counters and the sequences that those are made from
};

}  // namespace

std::optional<Values> scanCountedLoop(const Operands& in, const Function& condition, const Function& step) {
  return CountedLoop(in, condition, step).run();
}

}  // namespace lamina::detail::tf
