#include "containers/tensorflow/object_graph.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

namespace lamina::detail::tf {
namespace {

struct ObjectField {
  static constexpr int node = 1, child = 1, childId = 1, childName = 2;
};

/// Lists of what other attributes hold, and the state of training.
bool isBookkeeping(std::string_view name) {
  constexpr std::array names{"keras_api",
                             "variables",
                             "trainable_variables",
                             "non_trainable_variables",
                             "signatures",
                             "optimizer",
                             "metrics",
                             "_metrics",
                             "layer_metrics",
                             "regularization_losses",
                             "layer_regularization_losses",
                             "states",
                             "_random_generator",
                             "_rng",
                             "save_counter"};
  return std::ranges::count(names, name) != 0;
}

}  // namespace

ObjectGraph::ObjectGraph(const Message& graph, const Source& owner)
    : owner_(owner), records_(graph.messages(ObjectField::node)) {
  for (const Message& own : records_) {
    std::vector<Child>& listed = children_.emplace_back();
    for (const Message& link : own.messages(ObjectField::child)) {
      listed.push_back({link.text(ObjectField::childName), static_cast<Id>(link.integer(ObjectField::childId))});
      record(listed.back().id);
    }
  }
}

const Message& ObjectGraph::record(Id id) const {
  if (id >= size()) fail<FormatError>("it refers to the object {}, but has only {}", id, size());
  return records_[id];
}

const std::vector<ObjectGraph::Child>& ObjectGraph::children(Id id) const {
  record(id);
  return children_[id];
}

std::optional<ObjectGraph::Id> ObjectGraph::child(Id id, std::string_view name) const {
  const auto found = std::ranges::find(children(id), name, &Child::name);
  return found != children(id).end() ? std::optional(found->id) : std::nullopt;
}

std::vector<ObjectGraph::Descendant> ObjectGraph::descendants(Id id, bool throughAny) const {
  std::vector<Descendant> found{{id}};
  std::unordered_set<Id> seen{id};
  for (const bool takesAny : {false, throughAny}) {
    for (std::size_t next = 0; next < found.size(); ++next) {
      for (const auto& [name, inner] : children(found[next].id)) {
        if ((takesAny || !isBookkeeping(name)) && seen.insert(inner).second) found.push_back({inner, next, name});
      }
    }
  }
  return found;
}

}  // namespace lamina::detail::tf
