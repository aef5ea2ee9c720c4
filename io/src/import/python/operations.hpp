// The tensor functions of `K`, `tf`, `keras.ops` and `np`, with each one's own parameters and defaults.
#pragma once

#include <lamina/core/ops.hpp>

#include "import/python/library.hpp"

namespace lamina::detail::python {

/// The arguments of a call, under the first names of its Routine's parameters.
class Given {
 public:
  Given(NamedArguments arguments, Conventions ofFile) : conventions(ofFile), arguments_(std::move(arguments)) {}

  /// None if it was left out.
  Argument operator[](std::string_view name) const;
  Tensor tensor(std::string_view name = "x") const { return (*this)[name].toTensor({}); }
  /// Constant tensors count as the numbers in them.
  ConfigValue plain(std::string_view name) const;
  template <class T>
  T get(std::string_view name) const {
    return withContext(name, [&] { return plain(name).as<T>(); });
  }
  template <class T>
  T get(std::string_view name, T fallback) const {
    return (*this)[name].isNone() ? fallback : get<T>(name);
  }
  const NamedArguments& all() const { return arguments_; }
  NamedArguments with(const NamedArguments& changes) const;

  Conventions conventions;

 private:
  NamedArguments arguments_;
};

struct Routine {
  /// Its names, and then its parameters in order, with spaces between them. A parameter's other names follow a "|".
  std::string_view names;
  std::string_view parameters;
  /// What runs it: a kind of operation, or else a function.
  std::variant<std::string_view, Tensors (*)(const Given&)> run;
  NamedArguments defaults{};
};

/// Those that are one operation, and those that take some working out.
std::vector<Routine> plainRoutines();
std::vector<Routine> composedRoutines();

/// Throws ValueError rather than compute a constant that is too large.
Tensors runKind(std::string_view kind, const NamedArguments& arguments);
void checkConstantSize(const Shape& shape);

}  // namespace lamina::detail::python
