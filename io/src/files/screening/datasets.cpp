// Where and how a dataset's elements are stored.
#include "core/memory.hpp"
#include "files/screening/records.hpp"

#include <zlib.h>

#include <algorithm>
#include <bitset>
#include <optional>

namespace lamina::detail::hdf5 {
namespace {

enum class Filter : std::uint16_t { Deflate = 1, Shuffle = 2, Checksum = 3 };
enum class Storage : std::uint8_t { Compact, Contiguous, Chunked, Virtual };

[[noreturn]] void refuseExternal() { throw FormatError("its data is in an external file, which lamina does not open"); }

/// One stage of a chunk of `bytes`, which other stages may have made a little longer.
std::string inflated(std::string_view stored, std::uint64_t bytes) {
  constexpr std::uint64_t bestRatio = 1032;
  std::string content(std::min(bytes + bytes / 64 + 1024, stored.size() * bestRatio), '\0');
  auto size = static_cast<uLongf>(content.size());  // a chunk is under 4 GiB
  require(uncompress(reinterpret_cast<Bytef*>(content.data()), &size, reinterpret_cast<const Bytef*>(stored.data()),
                     static_cast<uLong>(stored.size())) == Z_OK,
          "chunk");
  content.resize(size);
  return content;
}

std::string unshuffled(const std::string& stored, std::uint64_t width) {
  std::string content = stored;
  const std::uint64_t count = stored.size() / width;
  for (std::uint64_t at = 0; at < count * width; ++at) content[at] = stored[at % width * count + at / width];
  return content;
}

class DatasetCheck {
 public:
  DatasetCheck(const ObjectHeader& header, Records& records) : header_(&header), records_(&records) {}

  void run() {
    if (header_->contains(MessageType::ExternalFiles)) refuseExternal();
    std::optional<Cursor> type = find(MessageType::Datatype, "type");
    if (const auto pointer = find(MessageType::SharedDatatype, "type"))
      type = {records_->committedType(*pointer), "type"};
    const std::optional<Cursor> space = find(MessageType::Dataspace, "shape");
    const std::optional<Cursor> layout = find(MessageType::Layout, "layout");
    if (!type || !space || !layout) throw FormatError("it is not an array");
    const Datatype element = checkDatatype(*type);
    if (element.isVariable) throw FormatError("it does not hold numbers");
    elementBytes_ = element.size;
    sizes_ = checkDataspace(*space);
    if (const auto fill = find(MessageType::OldFillValue, "fill value")) checkElement(*fill);
    if (const auto fill = find(MessageType::FillValue, "fill value")) checkFillValue(*fill);
    if (const auto filters = find(MessageType::Filters, "filter")) readFilters(*filters);
    checkLayout(*layout);
  }

 private:
  std::optional<Cursor> find(MessageType type, std::string_view what) const {
    require(header_->count(type) <= 1, what);
    const auto found = header_->find(type);
    return found != header_->end() ? std::optional(Cursor(found->second, what)) : std::nullopt;
  }

  void checkElement(Cursor message) const {
    const std::uint64_t size = message.take(message.number(4)).size();
    message.expect(size == 0 || size == elementBytes_);
  }

  void checkFillValue(Cursor message) const {
    const bool hasFlags = message.number(1, 1, 3) == 3;
    if (!hasFlags) message.take(2);
    if ((message.number(1) & (hasFlags ? 0x20U : 0xFFU)) != 0) checkElement(message);
  }

  void readFilters(Cursor message) {
    const bool isPadded = message.number(1, 1, 2) == 1;
    const std::uint64_t count = message.number(1, 1, 32);
    message.take(isPadded ? 6 : 0);
    while (filters_.size() < count) {
      const std::uint64_t id = message.number(2);
      if (id < 1 || id > 3) fail<FormatError>("it needs HDF5 filter {}, and lamina reads only gzip", id);
      const std::uint64_t nameBytes = isPadded ? message.number(2) : 0;
      message.take(2);
      const std::uint64_t valueCount = message.number(2);
      message.expect(nameBytes % 8 == 0 && (nameBytes == 0 || message.take(nameBytes).ends_with('\0')));
      Cursor values(message.take(4 * valueCount, isPadded ? 8 : 4), "filter");
      const auto filter = static_cast<Filter>(id);
      filters_.push_back({filter, filter == Filter::Shuffle && valueCount > 0 ? values.number(4, 1, noAddress) : 1});
    }
  }

  void checkLayout(Cursor message) {
    const std::uint64_t version = message.number(1, 3, 5);
    if (version == 5) throw FormatError("it is compressed in the format of HDF5 2.0: save it without libver='latest'");
    const std::uint64_t bytes = productOf(sizes_, elementBytes_);
    switch (static_cast<Storage>(message.number(1, 0, 3))) {
      case Storage::Compact: return message.expect(message.take(message.number(2)).size() == bytes);
      case Storage::Contiguous: {
        const std::uint64_t address = message.number(8);
        return message.expect(message.number(8) == bytes && (address == noAddress || records_->holds(address, bytes)));
      }
      case Storage::Chunked: return checkChunks(message, version == 3);
      case Storage::Virtual: refuseExternal();
    }
  }

  /// The newer layout has other indexes than a B-tree. Those have checksums, and are left to the library.
  void checkChunks(Cursor message, bool hasTree) {
    message.take(hasTree ? 0 : 1);
    std::vector<std::uint64_t> chunk(message.number(1, sizes_.size() + 1, sizes_.size() + 1));
    const std::uint64_t tree = hasTree ? message.number(8) : noAddress;
    const std::uint64_t width = hasTree ? 4 : message.number(1, 1, 8);
    for (std::uint64_t& size : chunk) size = message.number(width, 1, 0xFFFFFFFF);
    const std::uint64_t bytes = productOf(chunk, 1);
    message.expect(chunk.size() > 1 && chunk.back() == elementBytes_ && bytes <= 0xFFFFFFFF);
    checkMemoryBudget(static_cast<std::int64_t>(bytes), "one of its chunks");
    if (tree == noAddress) return;
    records_->readTree(tree, false, 8 + 8 * chunk.size(), [&](Cursor key, std::uint64_t address) {
      std::string stored = records_->read(address, key.number(4));
      const std::bitset<32> skipped(key.number(4));
      for (const std::uint64_t size : chunk) key.expect(key.number(8) % size == 0);
      checkChunk(std::move(stored), skipped, bytes);
    });
  }

  /// The library takes a chunk to be of its full size, however much it held.
  void checkChunk(std::string content, std::bitset<32> skipped, std::uint64_t bytes) const {
    for (std::size_t stage = filters_.size(); stage-- > 0;) {
      if (skipped[stage]) continue;
      const auto [filter, width] = filters_[stage];
      const bool isInflatedLater = std::ranges::count(filters_.begin(), filters_.begin() + static_cast<int>(stage),
                                                      Filter::Deflate, &Stage::filter) != 0;
      if (filter == Filter::Deflate) content = inflated(content, bytes);
      if (filter == Filter::Shuffle && isInflatedLater) content = unshuffled(content, width);
      if (filter != Filter::Checksum) continue;
      require(content.size() >= 4, "chunk");
      content.resize(content.size() - 4);
    }
    require(content.size() >= bytes, "chunk");
  }

  struct Stage {
    Filter filter;
    std::uint64_t width;  // of the elements that it shuffles
  };

  const ObjectHeader* header_;
  Records* records_;
  std::uint64_t elementBytes_ = 0;
  std::vector<std::uint64_t> sizes_;
  std::vector<Stage> filters_;
};

}  // namespace

void checkDataset(const ObjectHeader& header, Records& records) { DatasetCheck(header, records).run(); }

}  // namespace lamina::detail::hdf5
