#include "keras/read/saved_model/masks.hpp"

#include "keras/dialects/saved_call.hpp"

#include <array>

namespace lamina::detail {
namespace {

/// Without the model's own name.
std::string_view scopeOf(const tf::Node& node) { return std::string_view(node.name).substr(node.name.find('/') + 1); }

bool givesBooleans(const tf::Node& node) {
  constexpr std::array tests{"Equal",        "NotEqual", "Less", "LessEqual", "Greater",
                             "GreaterEqual", "Any",      "All",  "IsNan",     "IsFinite"};
  const bool givesSizes = node.op == "Shape" || node.op == "Size" || node.op == "Rank";
  return std::ranges::count(tests, node.op) != 0 || node.op.starts_with("Logical") ||
         node.attributes.get<ConfigValue>("DstT", {}) == "bool" ||
         (node.attributes.get<ConfigValue>("T", {}) == "bool" && !givesSizes) ||
         node.attributes.get<ConfigValue>("dtype", {}) == "bool";
}

[[noreturn]] void refuseUnclearMask() { throw FormatError("the file does not say which mask it passes on"); }

}  // namespace

MaskUse::MaskUse(const ModelDescription& saved, const tf::SavedModel& model)
    : whole_(tf::flatTraceOf(model)), mayHaveMasks_(saved.dialect.usesMasks()) {
  if (!whole_) return;
  linkLayers(saved.object);
  const tf::Function& function = whole_->variant().function;
  for (const tf::Edge edge : function.results) leaving_[layerOf(function.sourceOf(edge))].insert(edge);
  for (const tf::Node& node : function.nodes) {
    const std::string to = layerOf(node);
    for (const tf::Edge edge : node.inputs) {
      const tf::Node& source = function.sourceOf(edge);
      const std::string from = layerOf(source);
      if (from != to) leaving_[from].insert(edge);
      if (!givesBooleans(source)) continue;
      // Between the layers of a nested model, it can only be told that there is one.
      const auto folderOf = [](const tf::Node& each) { return scopeOf(each).substr(0, scopeOf(each).rfind('/')); };
      mayHaveMasks_ = mayHaveMasks_ || (!source.value && !folderOf(node).starts_with(folderOf(source)) &&
                                        !folderOf(source).starts_with(folderOf(node)));
      if (from != to && !from.empty()) crossings_.push_back({edge, from, to});
    }
  }
}

void MaskUse::linkLayers(const Config& model) {
  std::string previous;
  for (const ConfigValue& entry : layersOf(model.at("config"))) {
    const std::string name = entry.config().get("name", nameOf(entry.config()));
    Names& sources = sources_[name];
    for (const ConfigValue& call : entry.config().get<ConfigValue::List>("inbound_nodes", {})) {
      for (const Reference& source : referencesIn(readCall(call))) sources.insert(source.layer);
    }
    if (model.at("class_name") == "Sequential") sources.insert(std::exchange(previous, name));
    for (const std::string& source : sources) readers_[source].insert(name);
  }
}

std::string MaskUse::layerOf(const tf::Node& node) const {
  std::string scope(scopeOf(node));
  for (std::size_t end = scope.rfind('/'); end != std::string::npos; end = scope.rfind('/')) {
    scope.resize(end);
    if (sources_.contains(scope)) return scope;
  }
  return "";
}

MaskUse::Names MaskUse::reach(const Links& links, const Names& from) {
  Names reached = from;
  for (std::vector<std::string> pending(from.begin(), from.end()); !pending.empty();) {
    const auto found = links.find(pending.back());
    pending.pop_back();
    for (const std::string& next : found != links.end() ? found->second : Names()) {
      if (reached.insert(next).second) pending.push_back(next);
    }
  }
  return reached;
}

/// The nodes of its `compute_mask`, if they need nothing but its input.
tf::Function MaskUse::maskMadeBy(const std::string& layer, tf::Edge mask) const {
  tf::Function function = whole_->variant().function;
  std::set<int> foreign;
  for (int index = 0; index < std::ssize(function.nodes); ++index) {
    if (layerOf(function.nodes[index]) != layer) foreign.insert(index);
  }
  std::set<tf::Edge> inputs = function.edgesBehind({mask}, foreign);
  std::erase_if(inputs, [&](tf::Edge edge) { return !foreign.contains(edge.node); });
  if (inputs.size() != 1) refuseUnclearMask();
  const tf::Edge input = *inputs.begin();
  const bool isWeight = input.node == 0 && input.output >= std::ssize(whole_->inputNames);
  if (isWeight || function.sourceOf(input).value || givesBooleans(function.sourceOf(input))) refuseUnclearMask();
  for (tf::Node& node : function.nodes) std::ranges::replace(node.inputs, input, tf::Edge::argument(0));
  function.results = {mask};
  return tf::pruned(std::move(function));
}

void MaskUse::settle(const std::string& path, bool isOutermost, TracedCalls& traced) const {
  const std::vector<tf::Traces::Variant>& variants = traced.traces.variants;
  const auto takesMask = [](const tf::Traces::Variant& variant) {
    return std::ranges::any_of(variant.inputs, &tf::Traces::Input::isMasked);
  };
  if ((!whole_ || !isOutermost) && (mayHaveMasks_ || (!whole_ && std::ranges::any_of(variants, takesMask))))
    refuseUnclearMask();
  if (!whole_) return;

  checkLosesNone(path, traced);
  if (isOutermost) findOutputMask(path, traced);
}

void MaskUse::checkLosesNone(const std::string& path, const TracedCalls& traced) const {
  int reads = 0;
  int ownReads = 0;
  for (const tf::Node& node : whole_->variant().function.nodes)
    reads += scopeOf(node).starts_with(path + '/') ? tf::countBooleanReads(node) : 0;
  for (const tf::Traces::Variant& variant : traced.traces.variants)
    ownReads = std::max(ownReads, tf::countBooleanReads(variant.function));
  if (reads > ownReads * std::ssize(traced.calls))
    throw FormatError("its own trace lacks a mask that it has in the model's");
}

void MaskUse::findOutputMask(const std::string& path, TracedCalls& traced) const {
  const tf::Traces::Variant& first = traced.traces.variants[0];
  const std::size_t leaving = leaving_.contains(path) ? leaving_.at(path).size() : 0;
  if (mayHaveMasks_ && leaving == 0) refuseUnclearMask();  // its nodes cannot be told by their names

  // A mask from it, or from before it, must have come through it to a layer that all other tensors reach through it.
  const Names before = reach(sources_, {path});
  const Names after = reach(readers_, {path});
  Names joining;
  for (const std::string& layer : after) {
    if (layer != path && !std::ranges::includes(after, sources_.at(layer))) joining.insert(layer);
  }
  const Names unclear = reach(readers_, joining);
  std::set<tf::Edge> made;
  for (const auto& [edge, from, to] : crossings_) {
    if (!before.contains(from) || !after.contains(to) || to == path) continue;
    if (unclear.contains(to) || first.inputs.size() != 1 || first.function.results.size() != 1) refuseUnclearMask();
    if (from == path) made.insert(edge);
    traced.traces.passesMask = traced.traces.passesMask || from != path;
  }
  // A mask need not be of booleans.
  if (leaving > first.function.results.size() * traced.calls.size() + made.size()) refuseUnclearMask();
  if (made.empty()) return;
  if (made.size() > 1 || traced.traces.passesMask || givesBooleans(first.function.sourceOf(first.function.results[0])))
    refuseUnclearMask();
  traced.traces.outputMask = maskMadeBy(path, *made.begin());
}

}  // namespace lamina::detail
