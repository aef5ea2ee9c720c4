#include "import/tensorflow/inliner.hpp"

#include "import/tensorflow/idioms.hpp"
#include "layers/tensor_config.hpp"

#include <array>
#include <charconv>
#include <unordered_map>

namespace lamina::detail::tf {
namespace {

constexpr std::size_t mostInlinedNodes = 200'000;
constexpr int deepestCall = 64;

struct TensorName {
  explicit TensorName(std::string_view text) : isControl(text.starts_with('^')) {
    text.remove_prefix(isControl ? 1 : 0);
    const std::size_t first = text.find(':');
    const std::size_t last = text.rfind(':');
    node = text.substr(0, first);
    if (first == std::string_view::npos) return;
    std::from_chars(text.data() + last + 1, text.data() + text.size(), index);
    if (first != last) group = text.substr(first + 1, last - first - 1);
  }

  /// Inside a function, outputs are counted within their group. These are the later groups of the ops that lamina has.
  int outputOf(std::string_view op) const {
    if (op == "StringSplitV2") return group == "values" ? 1 : group == "shape" ? 2 : index;
    if (group.starts_with("reserve_space")) return 3;
    if (group == "batch_variance") return 2;
    const bool isSecond = group == "batch_mean" || group == "ngrams_splits" || group == "output_true" ||
                          group == "value_index" || (op == "TopKV2" && group == "indices");
    return isSecond ? 1 : index;
  }

  bool isControl;
  std::string_view node;
  std::string_view group;
  std::uint16_t index = 0;
};

}  // namespace

/// The nodes of the graph, or of one call of a function.
class Inliner::Scope {
 public:
  Scope(Inliner& inliner, const std::vector<NodeDef>& nodes, std::string prefix, Feed feed = {})
      : inliner_(&inliner), prefix_(std::move(prefix)), feed_(std::move(feed)) {
    for (const NodeDef& node : nodes) entries_[node.name].definition = &node;
  }

  void bind(std::string_view argument, Edge edge) { entries_[argument] = {.state = State::Done, .outputs = {edge}}; }

  /// Copies its node, after those that this needs.
  Edge resolve(const std::string& tensor) {
    for (std::vector<Entry*> pending{&entryOf(TensorName(tensor))}; !pending.empty();) {
      Entry& entry = *pending.back();
      if (entry.state == State::New) {
        open(entry, pending);
        continue;
      }
      if (entry.state == State::Open) copy(entry);
      entry.state = State::Done;
      pending.pop_back();
    }
    return edgeOf(TensorName(tensor));
  }

 private:
  enum class State : std::uint8_t { New, Open, Done };
  struct Entry {
    const NodeDef* definition = nullptr;
    State state = State::New;
    Edges outputs{};      // if it only hands on those of others
    int node = -1;        // otherwise
    bool isDead = false;  // It is in a branch of TensorFlow 1 that is not taken
  };

  Entry& entryOf(const TensorName& tensor) {
    const auto found = entries_.find(tensor.node);
    if (found == entries_.end()) fail<FormatError>("its graph has no node {}", quote(tensor.node));
    return found->second;
  }

  Edge edgeOf(const TensorName& tensor) {
    const Entry& entry = entryOf(tensor);
    const int output = tensor.outputOf(entry.definition != nullptr ? entry.definition->op : "");
    if (entry.node >= 0) return {entry.node, output};
    return output < std::ssize(entry.outputs) ? entry.outputs[output] : Edge();
  }

  void open(Entry& entry, std::vector<Entry*>& pending) {
    const NodeDef& node = *entry.definition;
    inliner_->spend(1 + node.inputs.size() / 16);
    if (const std::optional<Edge> fed = feed_ ? feed_(node) : std::nullopt) return bind(node.name, *fed);
    if (node.op == "NextIteration")
      throw FormatError("its graph has a loop of TensorFlow 1 (NextIteration), which lamina lacks");
    entry.state = State::Open;
    for (const std::string& input : node.inputs) {
      Entry& source = entryOf(TensorName(input));
      if (source.state == State::Open) fail<FormatError>("its graph has a cycle through {}", quote(node.name));
      if (source.state == State::New) pending.push_back(&source);
    }
  }

  void copy(Entry& entry) {
    const NodeDef& node = *entry.definition;
    Edges inputs;
    for (const std::string& input : node.inputs) {
      const TensorName tensor(input);
      const Entry& source = entryOf(tensor);
      const bool isUntaken = source.definition != nullptr && source.definition->op == "Switch" && !tensor.isControl &&
                             edgeOf(tensor).isNone();
      entry.isDead = entry.isDead || ((source.isDead || isUntaken) && node.op != "Merge");
      if (!tensor.isControl) inputs.push_back(edgeOf(tensor));
    }
    if (entry.isDead) return;
    if (std::optional<Edges> outputs = handedOn(node, inputs)) {
      entry.outputs = std::move(*outputs);
    } else {
      entry.node = inliner_->add(nodeOf(node, std::move(inputs))).node;
    }
  }

  /// Nothing for an op that computes.
  std::optional<Edges> handedOn(const NodeDef& node, const Edges& inputs) {
    constexpr std::array passive{"Identity",        "IdentityN",     "NoOp",       "Snapshot", "PlaceholderWithDefault",
                                 "PreventGradient", "CheckNumerics", "EnsureShape"};
    if (std::ranges::count(passive, node.op) != 0) return inputs;
    if (node.op.ends_with("PartitionedCall"))
      return inliner_->call(node.attributes.get<std::string>("f"), inputs, prefix_ + node.name + '/');
    if (node.op == "Switch" && inputs.size() == 2) {
      const std::optional<Tensor>& choice = inliner_->function_.sourceOf(inputs[1]).value;
      if (choice && choice->type() == TensorType{{}, DType::Bool})
        return choice->values<bool>()[0] ? Edges{{}, inputs[0]} : Edges{inputs[0], {}};
    }
    Edges live = inputs;
    std::erase(live, Edge());
    return node.op == "Merge" && live.size() == 1 ? std::optional(live) : std::nullopt;
  }

  Node nodeOf(const NodeDef& saved, Edges inputs) const {
    constexpr std::size_t longestName = 512;
    Node node{saved.op, (prefix_ + saved.name).substr(0, longestName), std::move(inputs), saved.attributes};
    if (saved.value) node.value = saved.value->read(nearestDType(saved.attributes.get<std::string>("dtype")));
    if (node.value) inliner_->spend(node.value->shape().elementCount() / 4096);
    if (node.op == "StatelessWhile" || node.op == "StatelessIf") node.op.erase(0, std::string_view("Stateless").size());
    if (node.op != "While" && node.op != "If") return node;
    for (const char* key : node.op == "If" ? std::array{"then_branch", "else_branch"} : std::array{"cond", "body"}) {
      node.bodies.push_back(inliner_->body(saved.attributes.get<std::string>(key)));
      node.attributes.erase(key);
    }
    return node;
  }

  Inliner* inliner_;
  std::string prefix_;
  Feed feed_;
  std::unordered_map<std::string_view, Entry> entries_;
};

void Inliner::spend(std::size_t nodes) const {
  *count_ += nodes;
  if (*count_ > mostInlinedNodes)
    fail<FormatError>("a trace is limited to {} nodes, with those of each call", mostInlinedNodes);
}

Edge Inliner::add(Node node) { return function_.add(std::move(node)); }

FunctionDef Inliner::definitionOf(const std::string& function) const {
  if (depth_ >= deepestCall) fail<FormatError>("a trace's functions may call each other at most {} deep", deepestCall);
  const auto found = graph_->functions.find(function);
  if (found == graph_->functions.end()) fail<FormatError>("its graph has no function {}", quote(function));
  FunctionDef definition = found->second();
  spend((definition.nodes.size() + definition.arguments.size() + definition.results.size()) / 4);
  return definition;
}

Edges Inliner::call(const std::string& function, const Edges& arguments, const std::string& prefix) {
  const FunctionDef definition = definitionOf(function);
  if (definition.arguments.size() != arguments.size()) {
    fail<FormatError>("its function {} takes {}, but is given {}", quote(function),
                      countOf(definition.arguments.size(), "argument"), arguments.size());
  }
  return call(definition, arguments, prefix);
}

Edges Inliner::call(const FunctionDef& function, const Edges& arguments, const std::string& prefix) {
  ++depth_;
  Scope scope(*this, function.nodes, prefix);
  for (std::size_t index = 0; index < arguments.size(); ++index)
    scope.bind(function.arguments[index], arguments[index]);
  Edges results;
  for (const std::string& result : function.results) results.push_back(scope.resolve(result));
  for (const std::string& effect : function.effects) scope.resolve(effect);
  --depth_;
  return results;
}

Function Inliner::body(const std::string& function) const {
  const FunctionDef definition = definitionOf(function);
  Edges arguments;
  while (arguments.size() < definition.arguments.size()) arguments.push_back(Edge::argument(arguments.size()));
  Inliner inner(*graph_, count_, depth_);
  inner.function_.results = inner.call(definition, arguments, "");
  replaceIdioms(inner.function_);
  return std::move(inner.function_);
}

Edges Inliner::fetch(const std::vector<std::string>& tensors, const Feed& feed) {
  Scope scope(*this, graph_->nodes, "", feed);
  Edges edges;
  for (const std::string& tensor : tensors) edges.push_back(scope.resolve(tensor));
  return edges;
}

Function Inliner::finish(Edges results) && {
  function_.results = std::move(results);
  replaceIdioms(function_);
  return pruned(std::move(function_));
}

}  // namespace lamina::detail::tf
