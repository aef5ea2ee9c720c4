#include "import/tensorflow/function.hpp"

#include <lamina/core/ops/layout.hpp>
#include "core/fail.hpp"
#include "layers/tensor_config.hpp"

namespace lamina::detail::tf {
namespace {

/// Each as its node and its output, in one list.
ConfigValue edgesToConfig(const Edges& edges) {
  ConfigValue::List numbers;
  for (const auto [node, output] : edges) numbers.insert(numbers.end(), {node, output});
  return numbers;
}

Edges edgesFromConfig(const std::vector<int>& numbers, std::size_t nodesBefore) {
  constexpr int mostOutputs = 1 << 20;
  Edges edges;
  for (std::size_t index = 0; index + 1 < numbers.size(); index += 2) {
    const Edge edge = edges.emplace_back(Edge{numbers[index], numbers[index + 1]});
    if (std::cmp_greater_equal(edge.node, nodesBefore) || edge.output < 0 || edge.output > mostOutputs)
      throw FormatError("its trace is miswired");
  }
  return edges;
}

Config constantToConfig(const Tensor& value) {
  return {
      {"dtype", toString(value.dtype())},
      {"shape", value.shape()},
      {"elements", value.dtype() == DType::String ? value.toVector<std::string>()
                                                  : configFromTensor(ops::reshape(value, {value.shape().product()}))}};
}

Tensor constantFromConfig(const Config& config) {
  const DType dtype = nearestDType(config.get<std::string>("dtype"));
  const auto shape = config.get<Shape>("shape");
  if (dtype == DType::String) return Tensor::of(shape, config.get<std::vector<std::string>>("elements"));
  return ops::reshape(tensorFromConfig(config.at("elements"), dtype), shape);
}

}  // namespace

bool Node::assigns() const {
  const auto hasOne = [](const Function& body) { return std::ranges::any_of(body.nodes, &Node::assigns); };
  return op.starts_with("Assign") || std::ranges::any_of(bodies, hasOne);
}

bool Node::isRandom() const { return op.starts_with("Random"); }

Function::Function() { add({"Arguments"}); }

Function Function::fromConfig(const Config& config) {
  Function function;
  for (const ConfigValue& item : config.at("nodes").list()) {
    const Config& saved = item.config();
    Node node{saved.get<std::string>("op"), saved.get<std::string>("name", ""),
              edgesFromConfig(saved.get<std::vector<int>>("inputs", {}), function.nodes.size()),
              saved.get<Config>("attributes", {})};
    if (const ConfigValue* value = saved.find("value")) node.value = constantFromConfig(value->config());
    for (const ConfigValue& body : saved.get<ConfigValue::List>("bodies", {}))
      node.bodies.push_back(fromConfig(body.config()));
    function.add(std::move(node));
  }
  function.results = edgesFromConfig(config.get<std::vector<int>>("results"), function.nodes.size());
  return function;
}

Config Function::toConfig() const {
  ConfigValue::List all;
  for (const Node& node : std::span(nodes).subspan(1)) {
    Config saved{{"op", node.op}, {"name", node.name}};
    if (!node.inputs.empty()) saved.set("inputs", edgesToConfig(node.inputs));
    if (!node.attributes.empty()) saved.set("attributes", node.attributes);
    if (node.value) saved.set("value", constantToConfig(*node.value));
    ConfigValue::List bodies;
    for (const Function& body : node.bodies) bodies.emplace_back(body.toConfig());
    if (!bodies.empty()) saved.set("bodies", bodies);
    all.emplace_back(std::move(saved));
  }
  return {{"nodes", std::move(all)}, {"results", edgesToConfig(results)}};
}

Edge Function::add(Node node) {
  nodes.push_back(std::move(node));
  return {static_cast<int>(nodes.size()) - 1};
}

const Node& Function::sourceOf(Edge edge) const { return nodes[std::max(edge.node, 0)]; }

std::set<Edge> Function::edgesBehind(const Edges& wanted, const std::set<int>& given) const {
  std::set<Edge> found;
  std::set<int> entered = given;
  for (Edges pending = wanted; !pending.empty();) {
    const Edge edge = pending.back();
    pending.pop_back();
    if (edge.isNone()) continue;
    found.insert(edge);
    if (entered.insert(edge.node).second) std::ranges::copy(nodes[edge.node].inputs, std::back_inserter(pending));
  }
  return found;
}

void Function::forEachNode(const std::function<void(const Node&)>& visit) const {
  for (const Node& node : std::span(nodes).subspan(1)) {
    visit(node);
    for (const Function& body : node.bodies) body.forEachNode(visit);
  }
}

}  // namespace lamina::detail::tf
