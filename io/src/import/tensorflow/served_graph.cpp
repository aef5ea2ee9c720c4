// A graph with no objects behind it does not say which of its constants are weights, nor always where it ends.
#include "import/tensorflow/whole_model.hpp"
#include "layers/tensor_config.hpp"

#include <unordered_map>

namespace lamina::detail::tf {
namespace {

std::string nodeNameOf(std::string_view tensor) {
  tensor.remove_prefix(tensor.starts_with('^') ? 1 : 0);
  return std::string(tensor.substr(0, tensor.find(':')));
}

/// Those that nothing reads, but for the leftovers of checks and of branches.
std::vector<std::string> lastNodesOf(const GraphDef& graph) {
  std::set<std::string> read;
  std::set<std::string> switches;
  for (const NodeDef& node : graph.nodes) {
    std::ranges::transform(node.inputs, std::inserter(read, read.end()), nodeNameOf);
    if (node.op == "Switch") switches.insert(node.name);
  }
  std::vector<std::string> last;
  for (const NodeDef& node : graph.nodes) {
    const bool givesValue =
        !node.inputs.empty() && node.op != "NoOp" && node.op != "Assert" && node.op != "Const" && node.op != "Switch";
    if (givesValue && !read.contains(node.name) && !switches.contains(nodeNameOf(node.inputs[0])))
      last.push_back(node.name);
  }
  return last;
}

/// A few floats that meet a cast are the factors of some sizes, and have to be known.
std::set<std::string> factorsOfSizes(const GraphDef& graph) {
  std::set<std::string> casts;
  std::set<std::string> factors;
  for (const NodeDef& node : graph.nodes) {
    if (node.op == "Cast") casts.insert(node.name);
  }
  for (const NodeDef& node : graph.nodes) {
    if (node.op != "Mul" && node.op != "RealDiv") continue;
    if (std::ranges::any_of(node.inputs, [&](const std::string& input) { return casts.contains(nodeNameOf(input)); }))
      std::ranges::transform(node.inputs, std::inserter(factors, factors.end()), nodeNameOf);
  }
  return factors;
}

/// The edges that serve as a kernel, a bias, a scale or a table of embeddings.
std::set<Edge> learnedEdges(const Function& function) {
  std::set<Edge> learned;
  for (const Node& node : function.nodes) {
    const auto mentions = [&](std::string_view word) { return node.op.find(word) != std::string::npos; };
    for (std::size_t input = 0; input < node.inputs.size(); ++input) {
      const Node& source = function.sourceOf(node.inputs[input]);
      const bool isLearned = mentions("Gather")      ? input == 0
                             : mentions("BatchNorm") ? input == 1 || input == 2
                                                     : input > 0 && (mentions("Conv") || mentions("MatMul") ||
                                                                     mentions("BiasAdd") || mentions("Einsum"));
      if (isLearned)
        learned.insert(source.op == "ReadVariableOp" && !source.inputs.empty() ? source.inputs[0] : node.inputs[input]);
    }
  }
  return learned;
}

class ServedGraphReader {
 public:
  ServedGraphReader(const ServedGraph& served, bool isFrozen)
      : served_(&served), isFrozen_(isFrozen), factors_(factorsOfSizes(served.graph)) {}

  WholeModel read() && {
    findInputs();
    std::vector<std::string> keys;
    std::vector<std::string> tensors;
    for (const auto& [key, tensor] : served_->outputs) keys.push_back(key), tensors.push_back(tensor);
    if (tensors.empty()) tensors = lastNodesOf(served_->graph);
    Inliner inliner(served_->graph);
    const Edges results = inliner.fetch(tensors, [this](const NodeDef& node) { return feed(node); });
    whole_.traces.variants.push_back({inputs_, std::move(inliner).finish(results)});
    const std::set<Edge> learned = learnedEdges(whole_.variant().function);
    for (std::size_t argument = 2 * inputs_.size(); Traces::Weight & weight : whole_.traces.weights)
      weight.isTrainable = learned.contains(Edge::argument(argument++)) && weight.type.dtype == DType::Float32;
    whole_.orderOutputs(keys, {});
    return std::move(whole_);
  }

 private:
  void findInputs() {
    std::map<std::string, std::string> keys;
    for (const auto& [key, tensor] : served_->inputs) keys.emplace(nodeNameOf(tensor), key);
    for (const NodeDef& node : served_->graph.nodes) {
      if (keys.empty() ? node.op != "Placeholder" : !keys.contains(node.name) || !node.op.starts_with("Placeholder"))
        continue;
      whole_.inputNames.push_back(keys.empty() ? node.name : keys.at(node.name));
      places_.emplace(node.name, inputs_.size());
      const auto shape = node.attributes.get<std::optional<Shape>>("shape", {});
      inputs_.push_back({shape == Shape() ? std::nullopt : shape, node.attributes.get<std::string>("dtype")});
    }
  }

  std::optional<Edge> feed(const NodeDef& node) {
    if (places_.contains(node.name)) return Edge::argument(places_.at(node.name));
    const bool isVariable = node.op == "VariableV2" || node.op == "VarHandleOp";
    if (!isVariable && (!isFrozen_ || !node.value)) return std::nullopt;
    const TensorType type{isVariable ? node.attributes.get<Shape>("shape") : node.value->shape(),
                          nearestDType(node.attributes.get<std::string>("dtype"))};
    const bool isFactor = type.shape.product().valueOr(0) <= Shape::maxRank && factors_.contains(node.name);
    if (!isVariable &&
        (type.dtype != DType::Float32 || type.shape.rank() == 0 || type.shape.product() == 0 || isFactor))
      return std::nullopt;
    std::vector<Traces::Weight>& weights = whole_.traces.weights;
    weights.push_back({node.name, {node.name}, type, false});
    return Edge::argument(2 * inputs_.size() + weights.size() - 1);
  }

  const ServedGraph* served_;
  bool isFrozen_;
  std::set<std::string> factors_;
  WholeModel whole_;
  std::vector<Traces::Input> inputs_;
  std::unordered_map<std::string, std::size_t> places_;  // of the inputs, by their nodes' names
};

}  // namespace

WholeModel wholeModelOf(const ServedGraph& served, bool isFrozen) { return ServedGraphReader(served, isFrozen).read(); }

}  // namespace lamina::detail::tf
