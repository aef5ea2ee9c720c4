#pragma once

#include "files/screening/records.hpp"

namespace lamina::detail::hdf5 {

/// The HDF5 library trusts the sizes and addresses in a file, and the format that Keras writes has no checksums. So
/// each object is checked here before the library is asked to open it. All these throw FormatError for one that is
/// unsound.
class Screen {
 public:
  explicit Screen(const Source& source) : records_(source) { isGroup(root()); }

  std::uint64_t root() const { return records_.root(); }

  /// After this, the library may read the object's attributes and, if it is a group, list its links.
  bool isGroup(std::uint64_t address) {
    if (const auto known = objects_.find(address); known != objects_.end()) return known->second.isGroup;
    ObjectHeader header = records_.readHeader(address);
    std::optional<Attributes> attributes = checkAttributes(header, records_);
    const bool holdsLinks = checkGroup(header, records_);
    objects_[address] =
        holdsLinks ? Object{.isGroup = true, .attributes = std::move(attributes)} : Object{.header = std::move(header)};
    return holdsLinks;
  }

  /// Those of a group, unless only the library can find them. It would refuse them all over one of a newer type.
  const Attributes* attributesOf(std::uint64_t group) const {
    const std::optional<Attributes>& attributes = objects_.at(group).attributes;
    return attributes ? &*attributes : nullptr;
  }

  std::vector<std::string> textsOf(const Attribute& attribute) { return hdf5::textsOf(attribute, records_); }

  /// After this, the library may open it and read its elements.
  void admitDataset(std::uint64_t address) {
    Object& object = objects_.at(address);
    if (!object.isAdmitted) checkDataset(object.header, records_);
    object = {.isAdmitted = true};
  }

 private:
  struct Object {
    bool isGroup = false;
    std::optional<Attributes> attributes{};
    ObjectHeader header{};
    bool isAdmitted = false;
  };

  Records records_;
  std::map<std::uint64_t, Object> objects_;
};

}  // namespace lamina::detail::hdf5
