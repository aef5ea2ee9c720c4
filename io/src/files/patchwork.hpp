#pragma once

#include "io/pending_file.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace lamina::detail {

/// The bytes of a file that is yet to be written, as pieces of which the large ones stay where they are in memory.
class Patchwork {
 public:
  Patchwork() = default;
  explicit Patchwork(std::string_view bytes) { write(0, bytes); }

  /// Until the next call, what is written from inside `block` is not copied. The `owner` must keep it as it is.
  void borrow(std::string_view block, std::shared_ptr<const void> owner) { borrowed_ = {block, std::move(owner)}; }

  void write(std::int64_t offset, std::string_view bytes);
  void resize(std::int64_t size) { size_ = size; }

  std::int64_t size() const { return size_; }

  /// What was never written is zeros.
  void read(std::int64_t offset, std::span<char> bytes) const;

  void writeTo(PendingFile& file) const;

 private:
  struct Piece {
    std::string_view bytes;
    std::shared_ptr<const void> owner;
  };

  /// After this, no piece lies on both sides of `offset`.
  void cutAt(std::int64_t offset);

  std::map<std::int64_t, Piece> pieces_;  // by offset, and none overlaps another
  Piece borrowed_;
  std::int64_t size_ = 0;
};

}  // namespace lamina::detail
