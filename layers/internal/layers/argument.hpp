#pragma once

#include <lamina/core/config.hpp>
#include <lamina/core/tensor.hpp>

#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lamina::detail {

/// What an operation is given: a tensor that is computed, a constant one, or one of Python's plain values.
class Argument {
 public:
  using List = std::vector<Argument>;
  /// One of the tensors of a Function, or one of an Operation's inputs.
  struct Value {
    std::size_t index;
  };
  struct Ellipsis {};
  struct Slice {
    List bounds;  ///< The start, the stop and the step
  };

  /// Python's None.
  Argument() = default;
  Argument(bool flag) : content_(flag) {}
  template <std::integral Integer>
  Argument(Integer number) : content_(static_cast<std::int64_t>(number)) {}
  Argument(float number) : content_(ConfigValue(number).as<double>()) {}
  Argument(double number) : content_(number) {}
  Argument(const char* text) : content_(std::string(text)) {}
  Argument(std::string_view text) : content_(std::string(text)) {}
  Argument(std::string text) : content_(std::move(text)) {}
  Argument(Tensor constant) : content_(std::move(constant)) {}
  Argument(Value value) : content_(value) {}
  Argument(Ellipsis dots) : content_(dots) {}
  Argument(Slice slice) : content_(std::move(slice)) {}
  Argument(List items) : content_(std::move(items)) {}
  template <class Item>
  Argument(const std::vector<Item>& items) : content_(List(items.begin(), items.end())) {}

  static Argument slice(Argument start = {}, Argument stop = {}, Argument step = {});
  /// A tensor's elements as a number or as nested lists.
  static Argument spelledOut(const Tensor& constant);
  /// A plain number if that has the same type, and otherwise the tensor.
  static Argument simplest(const Tensor& constant);

  bool isNone() const { return as<std::monostate>() != nullptr; }
  bool isNumber() const { return as<bool>() != nullptr || as<std::int64_t>() != nullptr || as<double>() != nullptr; }
  /// Null if it is something else.
  template <class Content>
  const Content* as() const {
    return std::get_if<Content>(&content_);
  }

  /// The index of each Value in it.
  std::vector<std::size_t> valueIndices() const;
  bool isConstant() const { return valueIndices().empty(); }
  /// A copy in which `change` has replaced all but the lists and the slices.
  Argument map(const std::function<Argument(const Argument&)>& change) const;
  Argument mapValues(const std::function<Argument(std::size_t index)>& change) const;

  /// A Value, an array or a number. Throws ValueError for anything else.
  Tensor toTensor(const Tensors& values) const;
  /// As Keras 3 saves it, with one of the `values` for each Value.
  ConfigValue toConfig(const ConfigValue::List& values = {}) const;

 private:
  void addValueIndices(std::vector<std::size_t>& found) const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Tensor, Value, Ellipsis, Slice, List> content_;
};

struct NamedArgument {
  std::string_view name;
  Argument value;
};

using NamedArguments = std::vector<NamedArgument>;

}  // namespace lamina::detail
