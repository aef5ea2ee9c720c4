#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace lamina::detail {

/// A view of a protocol buffer, whose fields are asked for by number. One that is absent is zero or empty. These throw
/// FormatError if the bytes are damaged.
class Message {
 public:
  explicit Message(std::string_view bytes = {}) : bytes_(bytes) {}

  bool has(int field) const;
  std::string_view text(int field) const { return lastOf(texts(field)); }
  Message message(int field) const { return Message(text(field)); }
  std::int64_t integer(int field) const { return lastOf(integers(field)); }
  template <class Number>
  Number fixed(int field) const {
    return lastOf(allFixed<Number>(field));
  }

  // Repeated fields, packed or not.
  std::vector<std::string_view> texts(int field) const;
  std::vector<Message> messages(int field) const;
  std::vector<std::int64_t> integers(int field) const;
  /// For float, double and std::uint32_t.
  template <class Number>
  std::vector<Number> allFixed(int field) const;
  /// One whose keys are text, and whose values are text or messages.
  std::map<std::string_view, std::string_view> map(int field) const;

 private:
  template <class Item>
  static Item lastOf(const std::vector<Item>& items) {
    return items.empty() ? Item() : items.back();
  }

  std::string_view bytes_;
};

/// Removes one from the start of the `bytes`.
std::uint64_t takeVarint(std::string_view& bytes);

}  // namespace lamina::detail
