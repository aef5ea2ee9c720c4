// TensorFlow's graphs, as its files have them.
#pragma once

#include <lamina/core/config.hpp>
#include "files/elements.hpp"
#include "files/protobuf.hpp"
#include "files/source.hpp"

#include <map>
#include <optional>

namespace lamina::detail::tf {

struct NodeDef {
  std::string name;
  std::string op;
  std::vector<std::string> inputs{};  ///< Such as "node", "node:1", "node:output:1", or "^node" to run after it
  Config attributes{};                ///< Types and functions by name, and null for a shape of unknown rank
  /// Of a Const. If that has a "shape" among its attributes, this is the one element that fills it.
  std::optional<StoredArray> value{};
};

struct FunctionDef {
  std::vector<std::string> arguments;
  std::vector<NodeDef> nodes;
  std::vector<std::string> results;
  std::vector<std::string> effects;  ///< Nodes that run even if no result needs them
};

struct GraphDef {
  std::vector<NodeDef> nodes;
  /// Each is parsed when it is asked for, since most of them only save or train the model.
  std::map<std::string, std::function<FunctionDef()>, std::less<>> functions;
};

/// A graph whose tensors go in and out by name.
struct ServedGraph {
  /// From the name that callers use to the tensor's.
  using Endpoints = std::map<std::string, std::string>;

  GraphDef graph;
  Endpoints inputs{};   ///< If it is empty, the placeholders
  Endpoints outputs{};  ///< If it is empty, the nodes that nothing reads
  std::string savedBy = "TensorFlow";
};

/// The `owner` has the message's bytes.
GraphDef readGraphDef(const Message& message, const Source& owner);

/// False for an attribute that only serves to place or to compile its node.
bool mattersToResult(std::string_view attribute);

/// NumPy's name for a DataType, by its number, or by a name such as "DT_FLOAT".
std::string nameOfType(std::int64_t number);
std::string nameOfType(std::string_view name);
/// Nothing if the rank is unknown.
std::optional<Shape> readShape(const Message& message);

}  // namespace lamina::detail::tf
