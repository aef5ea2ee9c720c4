// Follows a Function on tensors that are being traced. So each of TensorFlow's ops becomes a few of lamina's, and its
// arithmetic on sizes, which are known by then, is simply done.
#pragma once

#include <lamina/core/ops.hpp>
#include "core/fail.hpp"
#include "import/tensorflow/function.hpp"

#include <map>
#include <set>
#include <variant>

namespace lamina::detail::tf {

/// A stack that remembers its parts, some of which may be known even if the whole is not.
struct Stacked {
  Tensor whole;
  Tensors parts;
};

struct TensorList {
  std::int64_t size = 0;
  std::optional<Tensor> stack{};  ///< Nothing while no item has shown their shape
};

struct VariableHandle {
  std::size_t index;
};

struct Table {
  Tensor keys;
  Tensor values;
};

using Value = std::variant<std::monostate, Tensor, Stacked, ComplexTensor, TensorList, VariableHandle, Table>;
using Values = std::vector<Value>;

/// One run of a function. What it follows more than once draws on the StepBudget.
class Machine {
 public:
  /// Large constants are not computed at once, but no sooner than the `anchor`.
  Machine(Tensors weights, Tensor anchor) : variables(std::move(weights)), anchor_(std::move(anchor)) {}

  /// Gives its results, and makes its assignments.
  Values call(const Function& function, const Values& arguments);
  /// Gives only the `wanted` edges. The `given` nodes have those values.
  Values evaluate(const Function& function, const Values& arguments, const Edges& wanted,
                  const std::map<int, Value>& given = {});

  /// Reads a variable. Throws ValueError for anything else but a tensor.
  Tensor tensorOf(const Value& value) const;
  Tensor anchored(const Tensor& x) const;
  /// The same, but only if x is to grow to a large `shape`.
  Tensor anchoredFor(const Shape& shape, const Tensor& x) const;

  Tensors variables;

 private:
  Values run(const Node& node, Values inputs);

  Tensor anchor_;
  std::set<const Function*> followed_;
};

/// What one node is given. These throw ValueError if it is of another kind, or is not known when it has to be.
struct Operands {
  const Value& value(std::size_t index) const;
  template <class Kind>
  const Kind& as(std::size_t index) const {
    const Kind* found = std::get_if<Kind>(&value(index));
    if (found == nullptr) fail<ValueError>("its input {} is of the wrong kind", index);
    return *found;
  }
  Tensor operator[](std::size_t index) const { return machine->tensorOf(value(index)); }
  /// All but the last few.
  Tensors tensors(std::size_t leftOut = 0) const;
  ComplexTensor complex(std::size_t index) const;
  bool hasComplex() const;

  std::vector<std::int64_t> integers(std::size_t index) const;
  std::int64_t integer(std::size_t index) const;
  float real(std::size_t index) const;
  /// For axes and other small numbers.
  std::vector<int> ints(std::size_t index) const { return ConfigValue(integers(index)).as<std::vector<int>>(); }
  int axis(std::size_t index) const { return ConfigValue(integer(index)).as<int>(); }
  /// Only a reshape's may have a -1.
  Shape shape(std::size_t index, std::int64_t least = 0) const;

  /// Files leave out the attributes that have their defaults.
  template <class T>
  T get(std::string_view name, T fallback) const {
    return node->attributes.get<T>(name, std::move(fallback));
  }
  template <class T>
  T get(std::string_view name) const {
    return node->attributes.get<T>(name);
  }
  std::string text(std::string_view name, std::string fallback = "") const { return get(name, std::move(fallback)); }
  DataFormat dataFormat() const;

  Machine* machine;
  const Node* node;
  Values values;
};

/// How to run one op.
class Rule {
 public:
  template <std::invocable<const Operands&> Run>
  Rule(Run run) : run_([run](const Operands& in) { return asValues(run(in)); }) {}

  Values operator()(const Operands& in) const { return run_(in); }

 private:
  static Values asValues(Values values) { return values; }
  static Values asValues(const Tensors& tensors) { return {tensors.begin(), tensors.end()}; }
  static Values asValues(const Value& value) { return Values(1, value); }

  std::function<Values(const Operands&)> run_;
};

using Rules = std::map<std::string_view, Rule>;

/// For an op that only moves the elements of its first input, which may then be complex.
Rule onBothParts(Tensor (*move)(const Operands&));

// The ops, by family.
Rules arithmeticRules();
Rules layoutRules();
Rules indexingRules();
Rules windowRules();
Rules resourceRules();
Rules controlRules();

/// Throws FormatError, naming them, if it has ops that are in no family.
void checkOpsAreKnown(const Function& function);

/// An op of the table, for a rule that is made of others.
Tensor applyOp(const Operands& in, std::string_view op, Values inputs, const Config& attributes = {});

/// The slice of x along an axis at the index that is the input number `position`.
Tensor itemAt(const Tensor& x, const Operands& in, std::size_t position, int axis);

Tensor integersAs(DType dtype, const Shape& shape, std::vector<std::int64_t> numbers);

}  // namespace lamina::detail::tf
