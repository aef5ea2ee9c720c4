#include "containers/tensorflow/checkpoint.hpp"

#include <lamina/core/ops/elementwise.hpp>
#include "containers/tensorflow/graph_def.hpp"
#include "core/memory.hpp"
#include "files/crc32c.hpp"
#include "io/json.hpp"

#include <algorithm>

namespace lamina::detail::tf {
namespace {

struct HeaderField {
  static constexpr int shards = 1, isBigEndian = 2;
};
struct EntryField {
  static constexpr int type = 1, shape = 2, shard = 3, offset = 4, size = 5, checksum = 6, slices = 7;
};
struct TrackedField {
  static constexpr int attribute = 2, key = 3;
};

constexpr const char* objectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

[[noreturn]] void refuseDamagedIndex() { throw FormatError("the checkpoint's index is damaged"); }

std::string_view takeBytes(std::string_view& bytes, std::uint64_t count) {
  if (count > bytes.size()) refuseDamagedIndex();
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

/// LevelDB's format: blocks of sorted keys and values, one more block that says where those are, and a footer.
class SortedTable {
 public:
  using Entries = std::map<std::string, std::string_view, std::less<>>;

  explicit SortedTable(std::string_view file) : file_(file) {}

  Entries read() {
    constexpr std::size_t footerSize = 48;
    if (file_.size() < footerSize) refuseDamagedIndex();
    std::string_view footer = file_.substr(file_.size() - footerSize);
    takeVarint(footer), takeVarint(footer);  // the place of a block that TensorFlow leaves empty
    Entries all;
    for (const auto& [key, place] : blockAt(footer)) all.merge(blockAt(place));
    return all;
  }

 private:
  Entries blockAt(std::string_view place) {
    std::string_view rest = file_;
    takeBytes(rest, takeVarint(place));
    std::string_view block = takeBytes(rest, takeVarint(place));
    const std::string_view compression = takeBytes(rest, 1);
    spend(block.size());
    if (Crc32c().add(block).add(compression).masked() != fromBytes<std::uint32_t>(takeBytes(rest, 4)))
      throw FormatError("the checkpoint's index fails its checksum");
    if (compression[0] != 0) throw FormatError("the checkpoint's index is compressed, which lamina does not read");

    // It ends with the places from which a search can start, and their number.
    if (block.size() < 4) refuseDamagedIndex();
    const std::uint64_t ending = (fromBytes<std::uint32_t>(block.substr(block.size() - 4)) + std::uint64_t{1}) * 4;
    block = takeBytes(block, block.size() - ending);
    Entries entries;
    for (std::string key; !block.empty();) {
      const std::uint64_t shared = takeVarint(block);
      const std::uint64_t own = takeVarint(block);
      const std::uint64_t valueSize = takeVarint(block);
      if (shared > key.size()) refuseDamagedIndex();
      key.resize(shared);
      spend(key.append(takeBytes(block, own)).size());
      entries.emplace(key, takeBytes(block, valueSize));
    }
    return entries;
  }

  void spend(std::size_t bytes) {
    spent_ += static_cast<std::int64_t>(bytes);
    if (spent_ > maxJsonBytes) fail<FormatError>("a checkpoint's index is limited to {} bytes", maxJsonBytes);
  }

  std::string_view file_;
  std::int64_t spent_ = 0;
};

/// All the lengths, their checksum, and then all the text. The checksums take each length as four bytes.
Tensor readStrings(std::string_view bytes, const Shape& shape, Crc32c& checksum) {
  std::vector<std::uint32_t> lengths;
  while (std::ssize(lengths) < shape.elementCount()) lengths.push_back(static_cast<std::uint32_t>(takeVarint(bytes)));
  checksum.add({reinterpret_cast<const char*>(lengths.data()), lengths.size() * sizeof(std::uint32_t)}).add(bytes);
  takeBytes(bytes, 4);
  std::vector<std::string> strings;
  strings.reserve(lengths.size());
  for (const std::uint32_t length : lengths) strings.emplace_back(takeBytes(bytes, length));
  return Tensor::of(shape, std::move(strings));
}

}  // namespace

struct Checkpoint::Bundle {
  Archive folder;
  std::string prefix;
  Source index = folder.open(prefix + ".index", maxJsonBytes).inMemory();
  SortedTable::Entries entries = SortedTable(index.bytes()).read();
  std::map<std::int64_t, Source> shards{};

  Message entry(std::string_view key) const {
    const auto found = entries.find(key);
    if (found == entries.end()) fail<FormatError>("the checkpoint lacks {}", quote(key));
    return Message(found->second);
  }

  Shape shape(std::string_view key) const { return readShape(entry(key).message(EntryField::shape)).value_or(Shape()); }

  const Source& shard(std::int64_t number) {
    if (const auto known = shards.find(number); known != shards.end()) return known->second;
    std::int64_t end = 0;
    for (const auto& [key, value] : entries) {
      const Message facts(key.empty() ? "" : value);
      end = std::max(end, (Dim(facts.integer(EntryField::offset)) + facts.integer(EntryField::size)).value());
    }
    const std::string name =
        fmt::format("{}.data-{:05}-of-{:05}", prefix, number, entry("").integer(HeaderField::shards));
    if (!folder.contains(name)) fail<FormatError>("its shard {} is missing", quote(name));
    return shards.emplace(number, folder.open(name, end)).first->second;
  }

  Tensor read(std::string_view key) {
    return withContext([&] { return "the tensor " + quote(key); }, [&] { return readUnlabelled(key); });
  }

  Tensor readUnlabelled(std::string_view key) {
    const Message facts = entry(key);
    if (facts.has(EntryField::slices)) throw FormatError("lamina does not read a variable that is saved in slices");
    const std::string type = nameOfType(facts.integer(EntryField::type));
    const std::int64_t offset = facts.integer(EntryField::offset);
    const std::int64_t size = facts.integer(EntryField::size);
    const Source& file = shard(facts.integer(EntryField::shard));
    if (offset < 0 || size < 0 || (type != "string" && size != storedSize(type, shape(key)))) refuseDamagedIndex();
    if (size > file.size() - offset) throw FormatError("its shard is incomplete");
    checkMemoryBudget(size, "an array");
    Crc32c checksum;
    Tensor value = type == "string" ? readStrings(file.from(offset).head(size), shape(key), checksum)
                                    : readElements(type, shape(key), [&](std::span<char> room) {
                                        file.read(offset, room);
                                        checksum.add({room.data(), room.size()});
                                      });
    if (checksum.masked() != facts.fixed<std::uint32_t>(EntryField::checksum))
      throw FormatError("it fails its checksum, so the file is damaged");
    return value;
  }
};

Checkpoint::Checkpoint(const Archive& folder, const std::string& prefix)
    : bundle_(std::make_shared<Bundle>(Bundle{folder, prefix})) {
  if (bundle_->entry("").integer(HeaderField::isBigEndian) != 0) throw FormatError("the checkpoint is big-endian");
  if (!bundle_->entries.contains(objectGraphKey)) return;
  const Tensor text = read(objectGraphKey);
  if (text.type() != TensorType{{}, DType::String}) refuseDamagedIndex();
  const Source graph = Source::holding(text.values<std::string>()[0]);
  objects_ = ObjectGraph(Message(graph.bytes()), graph);
}

Tensor Checkpoint::read(const std::string& key) const { return bundle_->read(key); }

StoredArray Checkpoint::array(const std::string& key) const {
  return {key, [bundle = bundle_, key] { return bundle->shape(key); },
          [bundle = bundle_, key](DType dtype) { return ops::cast(bundle->read(key), dtype); }};
}

std::optional<StoredArray> Checkpoint::tensorOf(ObjectGraph::Id object, std::string_view ending) const {
  for (const Message& attribute : objects_.record(object).messages(TrackedField::attribute)) {
    const std::string key(attribute.text(TrackedField::key));
    // A table's tensors share the start of their keys.
    for (const std::string& full : {key, key + std::string(ending)}) {
      if (full.ends_with(ending) && bundle_->entries.contains(full)) return array(full);
    }
  }
  return std::nullopt;
}

std::vector<StoredArray> Checkpoint::arrays() const {
  std::vector<StoredArray> all;
  for (const auto& [key, entry] : bundle_->entries) {
    if (!key.empty() && key != objectGraphKey) all.push_back(array(key));
  }
  return all;
}

}  // namespace lamina::detail::tf
