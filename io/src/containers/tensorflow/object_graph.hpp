#pragma once

#include "files/protobuf.hpp"
#include "files/source.hpp"

#include <optional>
#include <string>

namespace lamina::detail::tf {

/// The Python objects of a checkpoint or a SavedModel, by number. The root is 0. Any of them may lead to any other.
class ObjectGraph {
 public:
  using Id = std::size_t;
  struct Child {
    std::string_view name;  ///< The attribute's, or a key or a position
    Id id;
  };

  ObjectGraph() = default;
  /// The `owner` has the message's bytes.
  ObjectGraph(const Message& graph, const Source& owner);

  std::size_t size() const { return records_.size(); }
  /// Throws FormatError if there is no such object.
  const Message& record(Id id) const;
  const std::vector<Child>& children(Id id) const;
  std::optional<Id> child(Id id, std::string_view name) const;

  /// The objects that `id` leads to, itself first, and nearer ones before those that are further. They are reached
  /// through attributes that Keras' own bookkeeping did not add, unless `throughAny` is set.
  struct Descendant {
    Id id;
    std::size_t parent = 0;  ///< Its place in the list
    std::string_view name{};
  };
  std::vector<Descendant> descendants(Id id, bool throughAny = false) const;

 private:
  std::optional<Source> owner_;
  std::vector<Message> records_;
  std::vector<std::vector<Child>> children_;
};

}  // namespace lamina::detail::tf
