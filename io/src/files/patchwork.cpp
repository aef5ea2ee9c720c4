#include "files/patchwork.hpp"

#include <algorithm>
#include <functional>

namespace lamina::detail {
namespace {

bool liesInside(std::string_view part, std::string_view block) {
  const std::less_equal<> precedes;
  return precedes(block.data(), part.data()) && precedes(part.data() + part.size(), block.data() + block.size());
}

}  // namespace

void Patchwork::write(std::int64_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  Piece piece{bytes, borrowed_.owner};
  if (!liesInside(bytes, borrowed_.bytes)) {
    const auto copy = std::make_shared<const std::string>(bytes);
    piece = {*copy, copy};
  }
  const std::int64_t end = offset + std::ssize(bytes);
  cutAt(offset);
  cutAt(end);
  pieces_.erase(pieces_.lower_bound(offset), pieces_.lower_bound(end));
  pieces_.emplace(offset, std::move(piece));
  size_ = std::max(size_, end);
}

void Patchwork::cutAt(std::int64_t offset) {
  const auto next = pieces_.lower_bound(offset);
  if (next == pieces_.begin()) return;
  auto& [start, piece] = *std::prev(next);
  if (start + std::ssize(piece.bytes) <= offset) return;
  pieces_.emplace(offset, Piece{piece.bytes.substr(offset - start), piece.owner});
  piece.bytes = piece.bytes.substr(0, offset - start);
}

void Patchwork::read(std::int64_t offset, std::span<char> bytes) const {
  std::ranges::fill(bytes, '\0');
  const std::int64_t end = offset + std::ssize(bytes);
  auto next = pieces_.upper_bound(offset);
  if (next != pieces_.begin()) --next;
  for (; next != pieces_.end() && next->first < end; ++next) {
    const auto& [start, piece] = *next;
    const std::int64_t from = std::max(start, offset);
    if (from - start < std::ssize(piece.bytes)) piece.bytes.copy(&bytes[from - offset], end - from, from - start);
  }
}

void Patchwork::writeTo(PendingFile& file) const {
  constexpr std::int64_t chunkBytes = 1 << 18;
  std::string chunk;
  for (std::int64_t offset = 0; offset < size_; offset += chunkBytes) {
    chunk.resize(std::min(chunkBytes, size_ - offset));
    read(offset, chunk);
    file.write(chunk);
  }
}

}  // namespace lamina::detail
