// A pickle as inert records. Nothing that it names is imported or called: a call is only a record of its own.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {

struct Pickled {
  enum class Kind : std::uint8_t { Other, Integer, Text, Bytes, Sequence, Dictionary, Name, Call };

  /// Null if this is no dictionary, or lacks the key.
  const Pickled* find(std::string_view key) const;
  /// These two throw FormatError.
  const Pickled& at(std::string_view key) const;
  const Pickled& operator[](std::size_t index) const;

  Kind kind = Kind::Other;
  std::int64_t integer = 0;
  std::string_view text{};        ///< Its bytes. Of a Name, and of a Call of one, that name without its module
  std::vector<Pickled*> items{};  ///< Of a dictionary, each key and then its value. Of a Call, its arguments
  Pickled* state = nullptr;
};

/// One of protocol 2 or later, also with the arrays that joblib puts between the opcodes. It points into the bytes.
class Pickle {
 public:
  /// Throws FormatError if it is damaged, but not if it only ends early.
  explicit Pickle(std::string_view bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;
  ~Pickle() = default;

  /// All that it makes, whatever holds them.
  const std::deque<Pickled>& records() const { return records_; }
  /// Null if it ends early.
  const Pickled* result() const { return result_; }

 private:
  class Machine;

  std::deque<Pickled> records_;
  std::deque<std::string> decoded_;
  const Pickled* result_ = nullptr;
};

}  // namespace lamina::detail
