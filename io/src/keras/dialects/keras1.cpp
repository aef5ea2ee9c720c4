// The graphs of Keras 1, whose Merge layer could take whole models as its branches.
#include "keras/dialects/keras1.hpp"

#include "core/fail.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/layer_classes.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace lamina::detail {
namespace {

using List = ConfigValue::List;

List tensor(const std::string& layer, std::size_t call = 0) { return {layer, call, 0}; }

Config entry(const std::string& className, const std::string& name, Config options, const ConfigValue& call) {
  options.set("name", name);
  return {{"class_name", className}, {"name", name}, {"config", options}, {"inbound_nodes", List(1, call)}};
}

/// dot(a, b) / max(sqrt(dot(a, a) * dot(b, b)), epsilon), with one more axis.
List cosineEntries(const std::string& name, const ConfigValue& axes, const List& inputs) {
  if (inputs.size() != 2) fail<FormatError>("the cosine {} needs two inputs", quote(name));
  const auto dot = [&](const std::string& suffix, std::size_t left, std::size_t right) {
    return entry("Dot", name + suffix, {{"axes", axes}}, List{inputs[left], inputs[right]});
  };
  const auto op = [&](const std::string& suffix, const char* function, const std::string& operand,
                      const Config& keywords) {
    return entry("TFOpLambda", name + suffix, {{"function", function}}, List{name + operand, 0, 0, keywords});
  };
  return {dot("_ab", 0, 1),
          dot("_aa", 0, 0),
          dot("_bb", 1, 1),
          op("_squared", "math.multiply", "_aa", {{"y", tensor(name + "_bb")}}),
          op("_lengths", "math.sqrt", "_squared", {}),
          op("_divisor", "math.maximum", "_lengths", {{"y", 1e-7}}),
          op("_ratio", "math.truediv", "_ab", {{"y", tensor(name + "_divisor")}}),
          op("", "expand_dims", "_ratio", {{"axis", 1}})};
}

/// A Merge that only names its function stays as it is, to be reported with the other unknown layers.
List replaceMerge(const Config& merge) {
  static const std::map<std::string, std::string> classes{
      {"sum", "Add"}, {"mul", "Multiply"}, {"ave", "Average"}, {"max", "Maximum"}, {"concat", "Concatenate"},
      {"dot", "Dot"}, {"cos", ""}};
  const Config& config = merge.at("config").config();
  const auto found = config.at("mode").isText() ? classes.find(config.get<std::string>("mode")) : classes.end();
  const List& calls = merge.at("inbound_nodes").list();
  const bool hasCode =
      config.get<ConfigValue>("mode_type", {}) == "lambda" && config.get<ConfigValue>("output_mask", {}).isNull();
  if ((found == classes.end() && !hasCode) || calls.size() != 1) return List(1, merge);
  const auto name = config.get<std::string>("name");
  if (hasCode) {
    const Config function{{"function", config.at("mode")},
                          {"function_type", "lambda"},
                          {"arguments", config.get<Config>("arguments", {})}};
    return List(1, entry("Lambda", name, function, calls[0]));
  }
  if (found->first == "cos") return cosineEntries(name, config.at("dot_axes"), calls[0].list());
  Config options;
  if (found->first == "concat") options.set("axis", config.at("concat_axis"));
  if (found->first == "dot") options.set("axes", config.at("dot_axes"));
  return List(1, entry(found->second, name, options, calls[0]));
}

bool startsWithMerge(const Config& object) {
  const ConfigValue& config = object.at("config");
  return config.isList() && !config.list().empty() && config.list()[0].config().at("class_name") == "Merge";
}

/// Writes a Sequential model that starts with a Merge as a functional one. Its branches' layers become its own, in the
/// order in which Keras 1 saved their weights.
class Inliner {
 public:
  Config functional(const Config& sequential) {
    const List output = addBranch(sequential);
    List layers(entries_.begin(), entries_.end());
    return {{"layers", layers}, {"input_layers", inputs_}, {"output_layers", List(1, output)}};
  }

 private:
  /// Gives the branch's output. One that is listed twice is the same branch.
  List addBranch(const Config& branch) {
    for (const auto& [known, output] : branches_) {
      if (known == branch) return output;
    }
    const ConfigValue& config = branch.at("config");
    const bool isGraph = isModelClass(branch) && config.isConfig();
    const List output =
        isGraph ? addGraph(config.config()) : addChain(config.isList() ? config.list() : List(1, branch));
    return branches_.emplace_back(branch, output).second;
  }

  List addGraph(const Config& graph) {
    for (const ConfigValue& layer : graph.at("layers").list()) {
      positions_.emplace(layer.config().get<std::string>("name"), entries_.size());
      entries_.push_back(layer.config());
    }
    std::ranges::copy(graph.at("input_layers").list(), std::back_inserter(inputs_));
    if (graph.at("output_layers").list().size() != 1) throw FormatError("a branch of a Merge must have one output");
    return graph.at("output_layers").list()[0].list();
  }

  List addChain(const List& layers) {
    if (layers.empty()) throw FormatError("a branch of a Merge has no layers");
    const Config& first = layers[0].config();
    List operands;
    if (first.at("class_name") == "Merge") {
      for (const ConfigValue& branch : first.at("config").config().at("layers").list())
        operands.emplace_back(addBranch(branch.config()));
    } else {
      operands.emplace_back(addInput(first));
    }
    for (const ConfigValue& layer : layers) {
      if (layer.config().at("class_name") != "InputLayer") operands = List(1, addCall(layer.config(), operands));
    }
    return operands[0].list();
  }

  List addInput(const Config& first) {
    const Config* declaring = &first;
    while (isModelClass(*declaring)) {
      const ConfigValue& config = declaring->at("config");
      const List& inner = config.isList() ? config.list() : config.config().at("layers").list();
      if (inner.empty()) throw FormatError("a branch of a Merge has no layers");
      declaring = &inner[0].config();
    }
    const Config& config = declaring->at("config").config();
    const std::string name = fmt::format("branch_input_{}", inputs_.size() + 1);
    entries_.push_back(entry("InputLayer", name,
                             {{"batch_input_shape", config.at("batch_input_shape")},
                              {"input_dtype", config.get<std::string>("input_dtype", "float32")}},
                             {}));
    return inputs_.emplace_back(tensor(name)).list();
  }

  /// A layer whose name is known is shared between branches.
  List addCall(Config layer, const List& operands) {
    const ConfigValue& config = layer.at("config");
    const std::string name =
        config.isConfig() ? config.config().get<std::string>("name") : fmt::format("sequential_{}", entries_.size());
    const auto same = std::ranges::find_if(nested_, [&](const auto& known) { return known.first == config; });
    const std::string& key = same != nested_.end() ? same->second : name;
    if (config.isList() && same == nested_.end()) nested_.emplace_back(config, name);
    const auto [position, isNew] = positions_.emplace(key, entries_.size());
    if (isNew) {
      layer.set("name", name);
      layer.set("inbound_nodes", List());
      entries_.push_back(layer);
    }
    Config& listed = entries_[position->second];
    List calls = listed.at("inbound_nodes").list();
    calls.emplace_back(operands);
    listed.set("inbound_nodes", calls);
    return tensor(position->first, calls.size() - (isModelClass(listed) ? 0 : 1));
  }

  std::vector<Config> entries_;
  std::map<std::string, std::size_t> positions_;
  std::vector<std::pair<Config, List>> branches_;
  std::vector<std::pair<ConfigValue, std::string>> nested_;  // Sequential models had no names
  List inputs_;
};

void collectOrderings(const ConfigValue& value, std::set<std::string>& orderings) {
  if (value.isList()) {
    for (const ConfigValue& item : value.list()) collectOrderings(item, orderings);
  } else if (value.isConfig()) {
    if (value.config().contains("dim_ordering")) orderings.insert(value.config().get<std::string>("dim_ordering"));
    for (const Config::Entry& inner : value.config()) collectOrderings(inner.value, orderings);
  }
}

class Upgrader {
 public:
  Upgrader(const Config& model, const Dialect& dialect) : dialect_(dialect) { collectOrderings(model, orderings_); }

  Config upgrade(Config object) const {
    if (!isModelClass(object)) return upgradeLayer(object);
    if (startsWithMerge(object)) {
      object.set("config", Inliner().functional(object));
      object.set("class_name", "Model");
    }
    if (object.at("config").isList()) {
      object.set("config", upgradeAll(object.at("config").list()));
    } else {
      Config config = object.at("config").config();
      config.set("layers", upgradeAll(config.at("layers").list()));
      object.set("config", std::move(config));
    }
    return object;
  }

 private:
  List upgradeAll(const List& layers) const {
    List upgraded;
    for (const ConfigValue& layer : layers) {
      if (layer.config().at("class_name") == "Merge" && layer.config().contains("inbound_nodes")) {
        std::ranges::move(replaceMerge(layer.config()), std::back_inserter(upgraded));
      } else {
        upgraded.emplace_back(upgrade(layer.config()));
      }
    }
    return upgraded;
  }

  Config upgradeLayer(Config object) const {
    Config config = object.at("config").config();
    if (config.contains("layer")) {
      config.set("layer", upgrade(config.get<Config>("layer")));
      object.set("config", config);
    }
    return withContext([&] { return fmt::format("layer {}", quote(config.get<std::string>("name", ""))); },
                       [&] { return upgradeKeras1Layer(object, dialect_, [this] { return usualOrdering(); }); });
  }

  /// Padding, cropping and upsampling followed a global setting, as the other layers did by default.
  std::string usualOrdering() const {
    if (orderings_.size() > 1)
      throw FormatError("Keras 1 did not save its dim_ordering, and the other layers disagree on theirs");
    return !orderings_.empty() ? *orderings_.begin() : dialect_.isBefore({1, 1, 0}) ? "th" : "tf";
  }

  Dialect dialect_;
  std::set<std::string> orderings_;
};

}  // namespace

Config upgradeKeras1(const Config& model, const Dialect& dialect) { return Upgrader(model, dialect).upgrade(model); }

}  // namespace lamina::detail
