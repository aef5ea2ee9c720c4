#include <lamina/models/diff.hpp>
#include <lamina/models/summary.hpp>

#include "core/fail.hpp"
#include "inspection/divergence.hpp"
#include "layers/registry.hpp"
#include "models/layer_paths.hpp"
#include "models/model_graph.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <set>

namespace lamina {

using namespace detail;

namespace {

using Kind = Difference::Kind;
using Rows = std::vector<LayerSummary>;
/// For the names of layers in the first model, their rows in the second.
using Pairing = std::map<std::string, const LayerSummary*>;

Pairing pairLayers(const Rows& first, const Rows& second) {
  Pairing byName;
  for (const LayerSummary& row : second) byName[row.name] = &row;
  // In a model that was built twice, "dense_1" may be the second layer of one and the first of the other.
  const bool isRenumbered =
      std::ranges::equal(first, second, {}, &LayerSummary::className, &LayerSummary::className) &&
      !std::ranges::all_of(first, [&](const LayerSummary& row) { return byName.contains(row.name); });
  Pairing pairs;
  for (const LayerSummary& row : first) {
    if (!isRenumbered && byName.contains(row.name)) pairs.insert(byName.extract(row.name));
  }
  std::map<std::string, std::deque<const LayerSummary*>> byClass;
  for (const LayerSummary& row : second) {
    if (byName.contains(row.name)) byClass[row.className].push_back(&row);
  }
  for (const LayerSummary& row : first) {
    std::deque<const LayerSummary*>& left = byClass[row.className];
    if (!left.empty() && pairs.emplace(row.name, left.front()).second) left.pop_front();
  }
  return pairs;
}

/// With the layers inside it, but without any names.
Config optionsOf(const Layer& layer) {
  Config options = configOf(layer, [](const Layer& inner) { return Config{{inner.className(), optionsOf(inner)}}; });
  if (const auto* model = dynamic_cast<const Model*>(&layer)) {
    for (const LayerPtr& inner : model->layers()) {
      options.set(fmt::to_string(options.size()), Config{{inner->className(), optionsOf(*inner)}});
    }
  }
  options.set("trainable", layer.isTrainable());
  return options;
}

std::string change(const std::string& from, const std::string& to) {
  const auto shortened = [](const std::string& text) {
    const std::string start = fmt::format("{:.100}", text);
    return start == text ? text : start + "...";
  };
  return fmt::format("{} -> {}", shortened(from), shortened(to));
}

/// One model, with its rows and its place in the outermost one.
struct Side {
  const Model* model;
  const ModelSummary* summary;
  std::string path;

  /// A Sequential model does not list its input.
  const Layer& layer(const std::string& name) const {
    const Layer* listed = ModelGraph::of(*model).find(name);
    return listed != nullptr ? *listed : model->inputs()[0].layer();
  }
  Side nested(const LayerSummary& row) const {
    return {&dynamic_cast<const Model&>(layer(row.name)), row.model.get(), joinPath(path, row.name)};
  }
};

class Comparison {
 public:
  explicit Comparison(bool comparesWeights) : comparesWeights_(comparesWeights) {}

  void compareModels(const Side& first, const Side& second) {
    const Pairing pairs = pairLayers(first.summary->layers, second.summary->layers);
    std::set<const LayerSummary*> paired;
    for (const LayerSummary& row : first.summary->layers) {
      path_ = joinPath(first.path, row.name);
      const auto pair = pairs.find(row.name);
      if (pair == pairs.end()) {
        add(Kind::Removed, "", printable(row.className) + ", only in the first");
        continue;
      }
      const LayerSummary& other = **paired.insert(pair->second).first;
      counterparts[path_] = joinPath(second.path, other.name);
      compareRows(row, other, pairs);
      if (row.model && other.model) {
        compareModels(first.nested(row), second.nested(other));
      } else if (row.className == other.className) {
        compareOptions("", optionsOf(first.layer(row.name)), optionsOf(second.layer(other.name)));
        compareWeights(first.layer(row.name), second.layer(other.name));
      }
    }
    for (const LayerSummary& row : second.summary->layers) {
      path_ = joinPath(second.path, row.name);
      if (!paired.contains(&row)) add(Kind::Added, "", printable(row.className) + ", only in the second");
    }
    path_ = first.path;
    compareSources(Kind::Endpoints, "inputs", sourcesOf(first.summary->inputs), sourcesOf(second.summary->inputs),
                   pairs);
    compareSources(Kind::Endpoints, "outputs", sourcesOf(first.summary->outputs), sourcesOf(second.summary->outputs),
                   pairs);
  }

  std::vector<Difference> differences;
  std::map<std::string, std::string> counterparts;

 private:
  void add(Kind kind, const std::string& item, const std::string& description) {
    differences.push_back({kind, path_, item, description});
  }

  void compareText(Kind kind, const std::string& item, const std::string& first, const std::string& second) {
    if (first != second) add(kind, item, change(first, second));
  }

  void compareRows(const LayerSummary& first, const LayerSummary& second, const Pairing& pairs) {
    const auto shapes = [](const LayerSummary& row) { return fmt::to_string(fmt::join(row.outputShapes, ", ")); };
    compareText(Kind::Name, "", printable(first.name), printable(second.name));
    compareText(Kind::Class, "", printable(first.className), printable(second.className));
    compareSources(Kind::Inbound, "", first.inbound, second.inbound, pairs);
    compareText(Kind::Shape, "", shapes(first), shapes(second));
  }

  static std::vector<Connection> sourcesOf(const std::vector<EndpointSummary>& endpoints) {
    std::vector<Connection> sources(endpoints.size());
    std::ranges::transform(endpoints, sources.begin(), &EndpointSummary::source);
    return sources;
  }

  void compareSources(Kind kind, const std::string& item, const std::vector<Connection>& first,
                      const std::vector<Connection>& second, const Pairing& pairs) {
    const auto corresponds = [&](const Connection& one, const Connection& other) {
      return pairs.contains(one.layer) && pairs.at(one.layer)->name == other.layer && one.output == other.output;
    };
    const auto names = [](const std::vector<Connection>& sources) {
      std::vector<std::string> words;
      for (const Connection& source : sources) {
        words.push_back(printable(source.layer) + (source.output == 0 ? "" : fmt::format("[{}]", source.output)));
      }
      return fmt::to_string(fmt::join(words, ", "));
    };
    if (!std::ranges::equal(first, second, corresponds)) add(kind, item, change(names(first), names(second)));
  }

  void compareOptions(const std::string& prefix, const Config& first, const Config& second) {
    Config keys = first;
    for (const auto& [key, value] : second) keys.set(key, {});
    for (const Config::Entry& entry : keys) {
      const auto one = first.get<ConfigValue>(entry.key, {});
      const auto other = second.get<ConfigValue>(entry.key, {});
      const bool holdsOptions =
          one.isConfig() && other.isConfig() &&
          one.config().get<ConfigValue>("class_name", {}) == other.config().get<ConfigValue>("class_name", {});
      if (holdsOptions) {
        compareOptions(prefix + entry.key + '.', one.config(), other.config());
      } else if (one != other && !(one.isNumber() && one.toString() == other.toString())) {  // two NaNs
        add(Kind::Option, prefix + entry.key, change(one.toString(), other.toString()));
      }
    }
  }

  /// By name, or else by position, since a wrapper's weights are named after the layers inside it.
  void compareWeights(const Layer& first, const Layer& second) {
    const std::vector<HeldVariable> ones = variablesOf(first);
    const std::vector<HeldVariable> others = variablesOf(second);
    std::set<const HeldVariable*> paired;
    for (const HeldVariable& one : ones) {
      auto other = std::ranges::find(others, one.path, &HeldVariable::path);
      if (other == others.end() && ones.size() == others.size()) other = others.begin() + (&one - ones.data());
      if (other == others.end()) {
        add(Kind::Weight, one.path, "only in the first");
      } else {
        paired.insert(&*other);
        compareValues(one.path, *one.variable, *other->variable);
      }
    }
    for (const HeldVariable& other : others) {
      if (!paired.contains(&other)) add(Kind::Weight, other.path, "only in the second");
    }
  }

  void compareValues(const std::string& name, const Variable& first, const Variable& second) {
    const Shape& shape = first.type().shape;
    compareText(Kind::Weight, name, shape.toString(), second.type().shape.toString());
    if (!comparesWeights_ || shape != second.type().shape) return;
    if (const Deviation deviation = deviationOf(first.value(), second.value()); deviation.count > 0) {
      add(Kind::Weight, name,
          fmt::format("{} of {} values differ, by up to {:.3g}", deviation.count, shape.elementCount(),
                      deviation.largest));
    }
  }

  bool comparesWeights_;
  std::string path_;  // of the layer at hand
};

}  // namespace

std::string_view toString(Difference::Kind kind) {
  constexpr std::array names{"removed", "added", "name", "class", "option", "inbound", "shape", "weight", "endpoints"};
  return names.at(static_cast<std::size_t>(kind));
}

ModelDiff diff(const Model& first, const Model& second, const DiffOptions& options) {
  if (!(options.tolerance >= 0)) fail<ValueError>("the tolerance cannot be negative, but got {}", options.tolerance);
  const ModelSummary one = summarize(first);
  const ModelSummary other = summarize(second);
  Comparison comparison(options.compareWeights);
  comparison.compareModels({&first, &one, ""}, {&second, &other, ""});
  ModelDiff found{std::move(comparison.differences)};
  if (options.inputs.empty()) return found;
  std::vector<Divergence> errors = measureDivergences(first, second, comparison.counterparts, options);
  const auto diverges = [&](const Divergence& layer) { return !(layer.error <= options.tolerance); };
  if (const auto earliest = std::ranges::find_if(errors, diverges); earliest != errors.end())
    found.divergence = *earliest;
  if (options.precision != ComputePrecision::Float32) found.errors = std::move(errors);
  return found;
}

}  // namespace lamina
