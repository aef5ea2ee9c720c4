// The values of a Python function that is being evaluated. They are inert: none can reach a file, the network or code.
#pragma once

#include "core/fail.hpp"
#include "import/python/instructions.hpp"
#include "layers/argument.hpp"

#include <map>
#include <memory>

namespace lamina::detail::python {

class Object;
using Objects = std::vector<Object>;
using Dict = std::map<std::string, Object, std::less<>>;

/// What the interpreter's stack and variables hold where Python's have nothing.
struct Unset {};
struct UnknownSize {};

struct Sequence {
  /// Sizes are what `tf.shape` gives, which computes as a tensor does.
  enum class Kind : std::uint8_t { Tuple, List, Sizes, Slice };
  Kind kind;
  Objects items;
};

struct Iterator {
  Objects items;
  std::size_t next = 0;
};

struct Array {
  Tensor tensor;
  std::string formula;
};

struct LayerObject {
  std::string className;
  Config options;
};

struct Name;
struct Cell;
struct Code;
struct Closure;

/// A handle, whose content lasts as long as its Heap.
class Object {
  using Contents =
      std::variant<std::monostate, Unset, UnknownSize, Argument::Ellipsis, bool, std::int64_t, double, std::string*,
                   Sequence*, Dict*, Iterator*, Array*, Name*, LayerObject*, Cell*, Code*, Closure*>;

 public:
  /// None.
  Object() = default;
  template <class Content>
    requires requires { Contents(std::in_place_type<Content>); }
  Object(Content content) : content_(content) {}

  bool isNone() const { return is<std::monostate>(); }
  template <class Content>
  bool is() const {
    return std::holds_alternative<Content>(content_);
  }
  /// For what is on the heap. Null if it is something else.
  template <class Content>
  Content* as() const {
    return is<Content*>() ? std::get<Content*>(content_) : nullptr;
  }
  /// The same, but throws ValueError.
  template <class Content>
  Content& to(std::string_view expected) const {
    if (!is<Content*>()) refuse(expected);
    return *as<Content>();
  }

  bool isInteger() const { return is<bool>() || is<std::int64_t>(); }
  bool isNumber() const { return isInteger() || is<double>(); }
  /// These also take a constant array of one element. For an UnknownSize they throw ShapeError.
  std::int64_t toInteger() const;
  double toReal() const;
  bool isTrue() const;

  /// As Python writes it, or an array's formula, cut short if it is long.
  std::string describe(int depth = 0) const;
  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  std::optional<Tensor> scalarConstant() const;

  Contents content_;
};

/// A module or a function of the fixed table, such as "tf.image.resize". With an `owner` it is a method.
struct Name {
  std::string path;
  Objects owner{};
};

struct Cell {
  Object content;
};

struct Code {
  std::size_t positionals = 0;
  std::size_t keywordsOnly = 0;
  std::uint32_t flags = 0;
  std::string bytecode;
  Objects constants;
  std::vector<std::string> names;
  /// Its parameters first, and last those of its closure. Before Python 3.11, cells have slots of their own.
  std::vector<std::string> variables;
  std::size_t firstCell = 0;
  std::size_t freeCount = 0;
  std::size_t lineTableSpan = 0;
  Version version{};
  std::vector<Instruction> instructions;
};

struct Closure {
  const Code* code;
  Objects defaults{};
  Dict keywordDefaults{};
  Objects cells{};
};

struct CallArguments {
  Objects positional;
  Dict keywords{};
};

/// Owns the objects of one evaluation, and bounds its work. Passing a bound throws ValueError.
class Heap {
 public:
  template <class Content>
  Content* make(Content content) {
    spend(1);
    const auto made = std::make_shared<Content>(std::move(content));
    owned_.push_back(made);
    return made.get();
  }
  Object text(std::string content);
  Object sequence(Sequence::Kind kind, Objects items);
  Object tuple(Objects items) { return sequence(Sequence::Kind::Tuple, std::move(items)); }
  Object list(Objects items) { return sequence(Sequence::Kind::List, std::move(items)); }
  Object array(Tensor tensor, std::string formula);

  /// For an instruction, an object, or an item that is copied or compared.
  void spend(std::size_t steps);

  /// What a loop over it gives.
  Objects itemsOf(const Object& iterable);
  /// Tuples and lists become lists, and arrays constants, even those that are traced.
  Argument toArgument(const Object& object, int depth = 0);
  Tensor toTensor(const Object& object);
  bool areEqual(const Object& left, const Object& right, int depth = 0);

 private:
  std::vector<std::shared_ptr<void>> owned_;
  std::size_t steps_ = 0;
  std::size_t arrays_ = 0;
};

}  // namespace lamina::detail::python
