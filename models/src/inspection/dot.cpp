#include <lamina/models/summary.hpp>

#include "core/fail.hpp"

#include <algorithm>
#include <map>

namespace lamina {

using namespace detail;

namespace {

/// Pale, so that black text reads well on them.
std::string_view colorOf(const LayerSummary& layer) {
  static const std::map<std::string_view, std::string_view> colors{
      {"input", "#ffffff"},   {"core", "#c9e7b8"},      {"convolution", "#b9d7f5"},   {"pooling", "#b5e8e3"},
      {"merging", "#fbd3a3"}, {"reshaping", "#ecdfc8"}, {"activation", "#fbf1b4"},    {"normalization", "#ddd0f2"},
      {"model", "#d5dbe3"},   {"recurrent", "#f6c9e2"}, {"attention", "#f7c3b0"},     {"regularization", "#e8e8e8"},
      {"custom", "#c4c9f7"},  {"operation", "#f1f1dc"}, {"preprocessing", "#e0eea6"},
  };
  if (layer.hasProblem) return "#ff9c9c";
  const auto found = colors.find(layer.family);
  return found != colors.end() ? found->second : "#e8e8e8";
}

/// For the inside of a quoted label, in which Graphviz also reads HTML's entities.
std::string escaped(std::string_view name) {
  constexpr std::size_t longest = 80;
  std::string text;
  for (const char letter : printable(fmt::format("{:.{}}", name, longest))) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return text;
}

std::string labelOf(const LayerSummary& layer, std::string_view separator) {
  return fmt::format("{}{}{}", escaped(layer.name), separator, escaped(layer.className));
}

class DotWriter {
 public:
  explicit DotWriter(const PlotOptions& options) : options_(options) {}

  std::string write(const ModelSummary& summary) {
    const Ports model = addModel(summary, "  ");
    for (std::size_t index = 0; index < summary.outputs.size(); ++index) {
      const EndpointSummary& output = summary.outputs[index];
      const std::string name = output.name == output.source.layer ? "output" : escaped(output.name);
      addEdge(model.outputs[index], addNode(name, "shape=plaintext, style=\"\"", "  "), output.source);
    }
    return "digraph model {\n"
           "  graph [fontname=Helvetica, fontsize=11, nodesep=0.3, ranksep=0.2, newrank=true];\n"
           "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"filled,rounded\", color=\"#666666\", "
           "height=0.3];\n"
           "  edge [fontname=Helvetica, fontsize=9, color=\"#666666\", arrowsize=0.6];\n" +
           nodes_ + edges_ + "}\n";
  }

 private:
  /// The nodes at which a layer's edges end and start. The last serves for any further ones.
  struct Ports {
    std::vector<int> inputs;
    std::vector<int> outputs;
  };

  static int portAt(const std::vector<int>& ports, std::size_t index) {
    return ports[std::min(index, ports.size() - 1)];
  }

  int addNode(const std::string& label, const std::string& looks, const std::string& indent) {
    nodes_ += fmt::format("{}n{} [label=\"{}\", {}];\n", indent, count_, label, looks);
    return count_++;
  }

  void addEdge(int from, int to, const Connection& connection) {
    edges_ += fmt::format("  n{} -> n{} [label=\" {}\"];\n", from, to,
                          connection.type ? connection.type->shape.toString() : "?");
  }

  Ports addLayer(const LayerSummary& layer, const std::string& indent) {
    if (!options_.expand || !layer.model) {
      const int node = addNode(labelOf(layer, "\\n"), fmt::format("fillcolor=\"{}\"", colorOf(layer)), indent);
      return {{node}, {node}};
    }
    nodes_ += fmt::format("{0}subgraph cluster_{1} {{\n{0}  label=\"{2}\"; labeljust=l; style=\"dashed,rounded\";\n",
                          indent, count_++, labelOf(layer, ": "));
    Ports ports = addModel(*layer.model, indent + "  ");
    nodes_ += indent + "}\n";
    return ports;
  }

  Ports addModel(const ModelSummary& summary, const std::string& indent) {
    std::map<std::string_view, Ports> layers;
    for (const LayerSummary& layer : summary.layers) layers[layer.name] = addLayer(layer, indent);
    const auto nodeOf = [&](const Connection& from) { return portAt(layers.at(from.layer).outputs, from.output); };
    for (const LayerSummary& layer : summary.layers) {
      for (const Connection& connection : layer.inbound) {
        addEdge(nodeOf(connection), portAt(layers[layer.name].inputs, connection.input), connection);
      }
    }
    Ports ports;
    for (const EndpointSummary& input : summary.inputs) ports.inputs.push_back(nodeOf(input.source));
    for (const EndpointSummary& output : summary.outputs) ports.outputs.push_back(nodeOf(output.source));
    return ports;
  }

  PlotOptions options_;
  int count_ = 0;
  std::string nodes_;
  std::string edges_;
};

}  // namespace

std::string formatDot(const ModelSummary& summary, const PlotOptions& options) {
  return DotWriter(options).write(summary);
}

}  // namespace lamina
