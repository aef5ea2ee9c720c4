#include "import/tensorflow/machine.hpp"

#include "core/deferral.hpp"
#include "layers/step_budget.hpp"

namespace lamina::detail::tf {
namespace {

constexpr std::int64_t mostEagerElements = 4096;

const Rules& allRules() {
  static const Rules rules = [] {
    Rules all;
    for (const auto family : {arithmeticRules, layoutRules, indexingRules, windowRules, resourceRules, controlRules})
      all.merge(family());
    return all;
  }();
  return rules;
}

const Rule& ruleOf(std::string_view op) {
  const auto found = allRules().find(op);
  if (found == allRules().end()) fail<FormatError>("lamina lacks the op {}", quote(op));
  return found->second;
}

/// The values of a function's nodes in one run, each for as long as something is still to read it.
class Frame {
 public:
  explicit Frame(const Function& function)
      : values_(function.nodes.size()), readers_(function.nodes.size()), isConstant_(function.nodes.size()) {}

  void expect(const Edges& edges) {
    for (const Edge edge : edges) readers_[std::max(edge.node, 0)] += edge.isNone() ? 0 : 1;
  }
  bool isExpected(int node) const { return readers_[node] != 0; }
  bool areConstant(const Edges& edges) const {
    return std::ranges::all_of(edges, [this](Edge edge) -> bool { return !edge.isNone() && isConstant_[edge.node]; });
  }

  void set(int node, Values outputs, bool isConstant = false) {
    values_[node] = std::move(outputs);
    isConstant_[node] = isConstant;
  }

  Values take(const Edges& edges) {
    Values taken;
    for (const auto [node, output] : edges) {
      taken.push_back(node >= 0 && output < std::ssize(values_[node]) ? values_[node][output] : Value());
      if (node >= 0 && --readers_[node] == 0) values_[node].clear();
    }
    return taken;
  }

 private:
  std::vector<Values> values_;
  std::vector<int> readers_;
  std::vector<bool> isConstant_;
};

}  // namespace

Values Machine::call(const Function& function, const Values& arguments) {
  Edges wanted = function.results;
  for (int node = 1; node < std::ssize(function.nodes); ++node) {
    if (function.nodes[node].assigns()) wanted.push_back({node});
  }
  Values results = evaluate(function, arguments, wanted);
  results.resize(function.results.size());
  return results;
}

Values Machine::evaluate(const Function& function, const Values& arguments, const Edges& wanted,
                         const std::map<int, Value>& given) {
  if (!followed_.insert(&function).second) StepBudget::spend(std::ssize(function.nodes));
  Frame frame(function);
  frame.expect(wanted);
  for (int index = static_cast<int>(function.nodes.size()) - 1; index > 0; --index) {
    if (frame.isExpected(index) && !given.contains(index)) frame.expect(function.nodes[index].inputs);
  }
  frame.set(0, arguments);
  for (const auto& [index, value] : given) frame.set(index, Values(1, value));
  for (int index = 1; index < std::ssize(function.nodes); ++index) {
    if (!frame.isExpected(index) || given.contains(index)) continue;
    const Node& node = function.nodes[index];
    // What no size can change is computed even while the function is being written out, since it may be a list of axes.
    const bool isConstant = node.op == "Rank" || (frame.areConstant(node.inputs) && !node.isRandom());
    const std::optional<Deferral> atOnce = isConstant ? std::optional<Deferral>(std::in_place, Tensor()) : std::nullopt;
    frame.set(index, run(node, frame.take(node.inputs)), isConstant);
  }
  return frame.take(wanted);
}

Values Machine::run(const Node& node, Values inputs) {
  Values outputs = withContext([&] { return fmt::format("its {} {}", printable(node.op), quote(node.name)); },
                               [&] { return ruleOf(node.op)({this, &node, std::move(inputs)}); });
  for (Value& output : outputs) {
    auto* tensor = std::get_if<Tensor>(&output);
    if (tensor != nullptr && !node.value) *tensor = anchoredFor(tensor->shape(), *tensor);
  }
  return outputs;
}

Tensor Machine::tensorOf(const Value& value) const {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  if (const auto* stacked = std::get_if<Stacked>(&value)) return stacked->whole;
  if (const auto* handle = std::get_if<VariableHandle>(&value)) return variables[handle->index];
  throw ValueError(std::holds_alternative<ComplexTensor>(value) ? "lamina has it only for real numbers"
                                                                : "it is given something other than a tensor");
}

Tensor Machine::anchored(const Tensor& x) const { return x.hasValues() ? beside(anchor_, x) : x; }

Tensor Machine::anchoredFor(const Shape& shape, const Tensor& x) const {
  return shape.product().valueOr(0) > mostEagerElements ? anchored(x) : x;
}

const Value& Operands::value(std::size_t index) const {
  if (index >= values.size()) fail<ValueError>("it has only {}", countOf(values.size(), "input"));
  return values[index];
}

Tensors Operands::tensors(std::size_t leftOut) const {
  Tensors all{(*this)[0]};
  while (all.size() + leftOut < values.size()) all.push_back((*this)[all.size()]);
  return all;
}

ComplexTensor Operands::complex(std::size_t index) const {
  if (const auto* both = std::get_if<ComplexTensor>(&value(index))) return *both;
  const Tensor real = ops::cast((*this)[index], DType::Float32);
  return {real, ops::broadcastTo(machine->anchored(Tensor::zeros({})), real.shape())};
}

bool Operands::hasComplex() const {
  return std::ranges::any_of(values, [](const Value& each) { return std::holds_alternative<ComplexTensor>(each); });
}

std::vector<std::int64_t> Operands::integers(std::size_t index) const {
  const Tensor numbers = (*this)[index];
  if (!numbers.hasValues())
    fail<ValueError>("its input {} must follow from the shapes, but depends on the data", index);
  if (numbers.dtype() == DType::Int64) return numbers.toVector<std::int64_t>();
  if (numbers.dtype() == DType::Bool) return {numbers.values<bool>().begin(), numbers.values<bool>().end()};
  return {numbers.values<std::int32_t>().begin(), numbers.values<std::int32_t>().end()};
}

std::int64_t Operands::integer(std::size_t index) const {
  const std::vector<std::int64_t> numbers = integers(index);
  if (numbers.size() != 1) fail<ValueError>("its input {} must be one number", index);
  return numbers[0];
}

float Operands::real(std::size_t index) const {
  const Tensor number = (*this)[index];
  if (number.dtype() != DType::Float32) return static_cast<float>(integer(index));
  if (!number.hasValues() || number.shape().product() != 1) fail<ValueError>("its input {} must be a constant", index);
  return number.values()[0];
}

Shape Operands::shape(std::size_t index, std::int64_t least) const {
  Shape sizes;
  for (const std::int64_t size : integers(index)) {
    if (size < least) fail<ShapeError>("a size cannot be {}", size);
    sizes.append(size);
  }
  return sizes;
}

DataFormat Operands::dataFormat() const {
  return text("data_format").starts_with("NC") ? DataFormat::ChannelsFirst : DataFormat::ChannelsLast;
}

void checkOpsAreKnown(const Function& function) {
  std::set<std::string> unknown;
  function.forEachNode([&](const Node& node) {
    if (!allRules().contains(node.op) && unknown.size() < 12) unknown.insert(quote(node.op));
  });
  if (!unknown.empty()) fail<FormatError>("its trace has ops that lamina does not run: {}", fmt::join(unknown, ", "));
}

Tensor applyOp(const Operands& in, std::string_view op, Values inputs, const Config& attributes) {
  const Node node{.op = std::string(op), .attributes = attributes};
  return in.machine->tensorOf(ruleOf(op)({in.machine, &node, std::move(inputs)})[0]);
}

Tensor integersAs(DType dtype, const Shape& shape, std::vector<std::int64_t> numbers) {
  if (dtype == DType::Int64) return Tensor::of(shape, std::move(numbers));
  return Tensor::of(shape, ConfigValue(numbers).as<std::vector<std::int32_t>>());
}

}  // namespace lamina::detail::tf
