#include "files/screening/records.hpp"

#include <algorithm>
#include <deque>

namespace lamina::detail::hdf5 {
namespace {

constexpr std::uint64_t signatureBytes = 4;
constexpr std::uint64_t checksumBytes = 4;

/// A stretch of an object's header.
struct Stretch {
  std::uint64_t address;
  std::uint64_t size;
};

/// A version 2 header has shorter prefixes on its messages, or as long ones if it numbers them.
void readMessages(Cursor messages, bool isVersion2, bool isNumbered, ObjectHeader& header, std::deque<Stretch>& more) {
  const std::uint64_t prefix = isVersion2 ? (isNumbered ? 6 : 4) : 8;
  while (messages.left() >= (isVersion2 ? prefix : 1)) {
    const auto type = static_cast<MessageType>(messages.number(isVersion2 ? 1 : 2));
    const std::uint64_t size = messages.number(2);
    const bool isShared = (messages.number(1) & 2U) != 0;
    messages.take(prefix - (isVersion2 ? 4 : 5));
    messages.expect(isVersion2 || size % 8 == 0);
    const std::string_view content = messages.take(size);
    Cursor fields(content, "object header");
    if (type == MessageType::Continuation) more.push_back({fields.number(8), fields.number(8)});
    if (type == MessageType::ReferenceCount) fields.take(5);
    // A shared message lies elsewhere. Only a type is followed there: any other is empty, and fails its checks.
    if (isShared && type == MessageType::Datatype) header.emplace(MessageType::SharedDatatype, content);
    header.emplace(type, isShared ? "" : content);
  }
}

}  // namespace

Records::Records(Source source) : source_(std::move(source)), size_(source_.size()) {
  const std::string start = source_.head(100);
  Cursor block(start, "superblock");
  block.expect(block.take(8) == "\x89HDF\r\n\x1a\n");
  const std::uint64_t version = block.number(1, 0, 3);
  block.take(version < 2 ? 4 : 0);
  block.expect(block.number(1) == 8 && block.number(1) == 8);  // the sizes of addresses and of lengths
  block.take(1);
  if (version < 2) {
    symbolNodeHalf_ = block.number(2, 1, 0xFFFF);
    groupTreeHalf_ = block.number(2, 1, 0xFFFF);
    block.take(4);
    if (version == 1) chunkTreeHalf_ = block.number(4, 1, 0xFFFF);
  }
  const std::uint64_t base = block.number(8);  // the size of a user's block, which the `source` leaves out
  const std::uint64_t extension = block.number(8);
  block.expect(version >= 2 || extension == noAddress);
  const std::uint64_t end = block.number(8, base, noAddress) - base;
  if (end > size_) fail<FormatError>("the HDF5 data is damaged or incomplete: it has {} of its {} bytes", size_, end);
  size_ = end;
  if (version < 2) {
    block.expect(block.number(8) == noAddress);  // a driver's own data
    block.take(8);
  }
  root_ = block.number(8);
  if (version < 2) block.number(4, 0, 1);  // what it caches of the root
  if (extension != noAddress) readHeader(extension);
}

std::string Records::peek(std::uint64_t address, std::uint64_t count) {
  require(holds(address, count), "address");
  std::string bytes(count, '\0');
  source_.read(static_cast<std::int64_t>(address), bytes);
  return bytes;
}

std::string Records::read(std::uint64_t address, std::uint64_t count) {
  require(count <= size_ - claimed_, "address");
  claimed_ += count;
  return peek(address, count);
}

const std::string& Records::committedType(Cursor pointer) {
  const std::uint64_t version = pointer.number(1, 2, 3);
  pointer.expect(pointer.number(1) == 2 || version == 2);  // or else it is in a heap of shared messages
  const std::uint64_t address = pointer.number(8);
  if (!typeHeaders_.contains(address)) typeHeaders_.emplace(address, readHeader(address));
  const ObjectHeader& header = typeHeaders_.at(address);
  require(header.count(MessageType::Datatype) == 1, "type");
  return header.find(MessageType::Datatype)->second;
}

ObjectHeader Records::readHeader(std::uint64_t address) {
  if (const auto known = typeHeaders_.find(address); known != typeHeaders_.end()) return known->second;
  require(address < size_, "address");
  const std::string start = peek(address, std::min<std::uint64_t>(size_ - address, 34));
  Cursor prefix(start, "object header");
  const bool isVersion2 = start.starts_with("OHDR\2");
  std::uint64_t flags = 0;
  std::uint64_t size = 0;
  if (isVersion2) {
    prefix.take(signatureBytes + 1);
    flags = prefix.number(1);
    prefix.take(((flags & 0x20U) != 0 ? 16 : 0) + ((flags & 0x10U) != 0 ? 4 : 0));
    size = prefix.number(1U << (flags & 3U));
  } else {
    prefix.number(1, 1, 1);
    prefix.take(7);
    size = prefix.number(4);
    prefix.take(4);
  }
  prefix.expect(size >= 8);

  ObjectHeader header;
  std::deque<Stretch> stretches{{address + start.size() - prefix.left(), size}};
  for (bool isFirst = true; !stretches.empty(); isFirst = false, stretches.pop_front()) {
    const std::string bytes = read(stretches.front().address, stretches.front().size);
    Cursor all(bytes, "object header");
    const bool isFramed = isVersion2 && !isFirst;
    all.expect(all.left() >= 8 && (!isFramed || all.take(signatureBytes) == "OCHK"));
    readMessages({all.take(all.left() - (isFramed ? checksumBytes : 0)), "object header"}, isVersion2,
                 (flags & 4U) != 0, header, stretches);
  }
  if (header.contains(MessageType::Datatype) && !header.contains(MessageType::Layout))
    typeHeaders_.emplace(address, header);
  return header;
}

void Records::readTree(std::uint64_t address, bool holdsSymbols, std::uint64_t keyBytes,
                       const std::function<void(Cursor, std::uint64_t)>& visit, std::uint64_t above) {
  constexpr std::uint64_t prefixBytes = 24;
  const std::string start = read(address, prefixBytes);
  Cursor prefix(start, "B-tree");
  prefix.expect(prefix.take(signatureBytes) == "TREE" && prefix.number(1) == (holdsSymbols ? 0 : 1));
  const std::uint64_t level = prefix.number(1, 0, above - 1);
  const std::uint64_t count = prefix.number(2, 0, 2 * (holdsSymbols ? groupTreeHalf_ : chunkTreeHalf_));
  const std::string entries = read(address + prefixBytes, count * (keyBytes + 8) + keyBytes);
  for (Cursor rest(entries, "B-tree"); rest.left() > keyBytes;) {
    const Cursor key(rest.take(keyBytes), "B-tree");
    const std::uint64_t child = rest.number(8);
    level == 0 ? visit(key, child) : readTree(child, holdsSymbols, keyBytes, visit, level);
  }
}

std::string_view Records::heapObject(std::uint64_t heap, std::uint64_t index) {
  constexpr std::uint64_t prefixBytes = 16;  // of the heap, and of each object
  const auto [known, isNew] = heaps_.try_emplace(heap);
  if (isNew) {
    const std::string start = peek(heap, prefixBytes);
    Cursor prefix(start, "global heap");
    prefix.expect(prefix.take(8).starts_with("GCOL\1"));
    const std::string bytes = read(heap + prefixBytes, prefix.number(8, 4096, size_) - prefixBytes);
    std::map<std::uint64_t, std::string> objects;
    for (Cursor rest(bytes, "global heap"); rest.left() >= prefixBytes;) {
      const std::uint64_t number = rest.number(2);
      rest.take(6);
      const std::uint64_t size = rest.number(8);
      if (number == 0) rest.expect(size == rest.left() + prefixBytes);  // the free space
      const std::string_view content = rest.take(number == 0 ? rest.left() : size, 8);
      rest.expect(number == 0 || objects.emplace(number, content).second);
    }
    known->second = std::move(objects);
  }
  const auto found = known->second.find(index);
  require(found != known->second.end(), "string");
  return found->second;
}

}  // namespace lamina::detail::hdf5
