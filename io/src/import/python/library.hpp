// All that a function can call: a fixed table of tensor operations, and a few of Python's own functions.
#pragma once

#include "import/python/object.hpp"

namespace lamina::detail::python {

/// Where the release of Keras that saved a function decides what a name means.
struct Conventions {
  bool isBeforeKeras3 = false;
  bool isStandalone = false;  ///< Not tf.keras, and so with TensorFlow 1's way to resize
  bool isOnTensorFlow1 = false;
};

class Library {
 public:
  /// The `definitions` are the user's values for global names.
  Library(Heap& heap, Conventions conventions, Dict definitions)
      : heap_(&heap), conventions_(conventions), definitions_(std::move(definitions)) {}

  Heap& heap() const { return *heap_; }

  /// A file does not keep its function's globals, so these go by the usual imports.
  Object global(const std::string& name);
  Object attribute(const Object& owner, const std::string& name);
  /// Anything but a Closure.
  Object call(const Object& callee, const CallArguments& arguments);

  Object binary(Operator op, const Object& left, const Object& right);
  /// By Python's number: <, <=, ==, !=, > and >=.
  Object compare(std::uint32_t relation, const Object& left, const Object& right);
  Object negate(const Object& x);
  Object invert(const Object& x);

 private:
  Object member(const std::string& module, const std::string& name);
  Object sizesOf(const Tensor& x, Sequence::Kind kind);
  Object subscript(const Object& whole, const Object& key);
  Object sliceOf(const Sequence& sequence, const Sequence& bounds);
  Object combineSequences(Operator op, const Object& left, const Object& right);
  Object combineTensors(std::string_view kind, std::string_view sign, const Object& left, const Object& right);

  /// These give nothing for a name that they lack.
  std::optional<Object> callBuiltIn(const std::string& name, const CallArguments& arguments);
  std::optional<Object> callOnItems(const std::string& name, const Objects& given);
  std::optional<Object> callOnNumbers(const std::string& name, const Objects& given);
  std::optional<Object> callMethod(const Name& method, const Objects& given);
  std::optional<Object> callOperation(const std::string& name, const CallArguments& arguments);
  Object makeLayer(const std::string& className, const CallArguments& arguments);
  Object callLayer(const LayerObject& layer, const CallArguments& arguments);

  Heap* heap_;
  Conventions conventions_;
  Dict definitions_;
};

/// "name(1, axis=2)".
std::string describeCall(std::string_view name, const CallArguments& arguments);

}  // namespace lamina::detail::python
