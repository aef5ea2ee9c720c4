#pragma once

#include "keras/write/exporter.hpp"
#include "layers/function.hpp"

namespace lamina::detail {

/// Calls op nodes on a growing list of Symbols, for which the values among their arguments stand.
class NodeWriter {
 public:
  /// The new layers' names begin with the `stem`.
  NodeWriter(Exporter& exporter, std::string stem, Symbols values)
      : exporter_(&exporter), stem_(std::move(stem)), values_(std::move(values)) {}

  Argument adopt(const Symbol& symbol);
  const Symbol& symbolOf(const Argument& value) const { return values_.at(value.as<Argument::Value>()->index); }
  Symbols symbolsOf(const Argument::List& values) const;
  /// Of a value or a constant.
  Tensor placeholderOf(const Argument& argument) const;
  /// The node that gave a value, if one did.
  std::optional<OperationNode> sourceOf(const Argument& value);

  /// As it is. The results are constants if all its arguments are.
  Argument::List write(const OperationNode& node);
  Argument op(std::string_view kind, const NamedArguments& arguments) { return write({kind, arguments})[0]; }
  Argument binary(std::string_view kind, const Argument& left, const Argument& right) {
    return op(kind, {{"x1", left}, {"x2", right}});
  }
  Argument call(const Layer& fresh, const Argument& x);

 private:
  Exporter* exporter_;
  std::string stem_;
  Symbols values_;
};

}  // namespace lamina::detail
