// A group's links, and any object's attributes.
#include "files/screening/records.hpp"
#include "io/json.hpp"

#include <ranges>

namespace lamina::detail::hdf5 {
namespace {

auto messagesOf(const ObjectHeader& header, MessageType type) {
  const auto [first, last] = header.equal_range(type);
  return std::ranges::subrange(first, last) | std::views::values;
}

/// Calls `visit` with each of an attribute's strings of variable length.
template <class Visit>
void forEachString(Cursor values, Records& records, const Visit& visit) {
  for (std::uint64_t total = 0; values.left() > 0;) {
    const std::uint64_t length = values.number(4);
    const std::uint64_t heap = values.number(8);
    const std::uint64_t index = values.number(4);
    const std::string_view text = heap == 0 ? "" : records.heapObject(heap, index);
    values.expect((heap == 0 || text.size() == length) && records.holds(0, total += length));
    visit(text);
  }
}

std::pair<std::string, Attribute> checkAttribute(Cursor message, Records& records) {
  const std::uint64_t version = message.number(1, 1, 3);
  const std::uint64_t sharing = message.number(1);
  message.expect(sharing <= 1 || version == 1);  // or else its shape is shared
  const std::uint64_t nameBytes = message.number(2, 1, 0xFFFF);
  const std::uint64_t typeBytes = message.number(2);
  const std::uint64_t spaceBytes = message.number(2);
  message.take(version == 3 ? 1 : 0);
  const std::uint64_t alignment = version == 1 ? 8 : 1;
  const std::string_view name = message.take(nameBytes, alignment);
  message.expect(name.find('\0') == nameBytes - 1);
  Cursor typeFields(message.take(typeBytes, alignment), "type");
  if (version > 1 && sharing == 1) typeFields = {records.committedType(typeFields), "type"};
  const Datatype type = checkDatatype(typeFields);
  const std::vector<std::uint64_t> sizes = checkDataspace({message.take(spaceBytes, alignment), "shape"});
  const std::string_view values = message.take(productOf(sizes, type.size));
  if (type.isVariable) forEachString({values, "string"}, records, [](std::string_view /*text*/) {});
  return {std::string(name.substr(0, nameBytes - 1)), {type, std::string(values)}};
}

/// Gives the names, after checking the list of the gaps between them.
std::string readLocalHeap(std::uint64_t address, Records& records) {
  constexpr std::uint64_t endOfGaps = 1;
  const std::string start = records.read(address, 32);
  Cursor prefix(start, "local heap");
  prefix.expect(prefix.take(8).starts_with(std::string_view("HEAP\0", 5)));
  const std::uint64_t size = prefix.number(8, 1, noAddress);
  std::uint64_t gap = prefix.number(8);
  std::string names = records.read(prefix.number(8), size);
  for (std::uint64_t count = 0; gap != endOfGaps; ++count) {
    Cursor fields(names, "local heap");
    fields.take(gap);
    const std::uint64_t room = fields.left();
    gap = fields.number(8);
    fields.number(8, 16, room);
    fields.expect(count <= size / 16);
  }
  return names;
}

void checkSymbolTable(Cursor message, Records& records) {
  constexpr std::uint64_t entryBytes = 40;
  const std::uint64_t tree = message.number(8);
  const std::string names = readLocalHeap(message.number(8), records);
  std::uint64_t namedBytes = 0;
  const auto checkName = [&](std::uint64_t offset) {
    const std::size_t end = names.find('\0', offset);
    require(end != std::string::npos && (namedBytes += end - offset) <= names.size(), "name");
  };
  records.readTree(tree, true, 8, [&](Cursor /*key*/, std::uint64_t node) {
    const std::string start = records.read(node, 8);
    Cursor prefix(start, "symbol table");
    prefix.expect(prefix.take(6).starts_with("SNOD\1"));
    const std::string entries = records.read(node + 8, prefix.number(2, 0, records.entriesInSymbolNode()) * entryBytes);
    for (Cursor rest(entries, "symbol table"); rest.left() > 0;) {
      Cursor entry(rest.take(entryBytes), "symbol table");
      checkName(entry.number(8));
      entry.take(8);
      const bool isSoftLink = entry.number(4, 0, 2) == 2;
      entry.take(4);
      if (isSoftLink) checkName(entry.number(4));
    }
  });
}

void checkLink(Cursor message) {
  message.number(1, 1, 1);
  const std::uint64_t flags = message.number(1, 0, 0x1F);
  const bool isHard = (flags & 8U) == 0 || message.number(1) == 0;
  message.take(((flags & 4U) != 0 ? 8 : 0) + ((flags & 16U) != 0 ? 1 : 0));
  message.take(message.number(1U << (flags & 3U), 1, noAddress));
  message.take(isHard ? 8 : message.number(2));
}

/// What says whether a group's links, or an object's attributes, have moved out of its header.
bool checkIndexInfo(Cursor message, std::uint64_t counterBytes) {
  message.number(1, 0, 0);
  const std::uint64_t flags = message.number(1, 0, 3);
  message.take((flags & 1U) != 0 ? counterBytes : 0);
  const bool haveMoved = message.number(8) != noAddress;
  message.take((flags & 2U) != 0 ? 16 : 8);
  return haveMoved;
}

}  // namespace

std::optional<Attributes> checkAttributes(const ObjectHeader& header, Records& records) {
  bool haveMoved = false;
  for (const std::string& info : messagesOf(header, MessageType::AttributeInfo)) {
    haveMoved = checkIndexInfo({info, "attribute"}, 2) || haveMoved;
  }
  Attributes attributes;
  for (const std::string& one : messagesOf(header, MessageType::Attribute))
    attributes.insert(checkAttribute({one, "attribute"}, records));
  return haveMoved ? std::nullopt : std::optional(std::move(attributes));
}

std::vector<std::string> textsOf(const Attribute& attribute, Records& records) {
  std::vector<std::string> texts;
  if (attribute.values.empty()) return texts;  // NumPy makes an empty list one of floats
  if (!attribute.type.isText) throw FormatError("it is not text");
  const auto add = [&](std::string_view text) {
    if (std::ssize(text) > maxJsonBytes) fail<FormatError>("it is over the limit of {} bytes", maxJsonBytes);
    texts.emplace_back(text.substr(0, text.find('\0')));
  };
  Cursor values(attribute.values, "string");
  if (attribute.type.isVariable) forEachString(values, records, add);
  while (!attribute.type.isVariable && values.left() > 0) add(values.take(attribute.type.size));
  return texts;
}

bool checkGroup(const ObjectHeader& header, Records& records) {
  for (const std::string& table : messagesOf(header, MessageType::SymbolTable)) {
    checkSymbolTable({table, "symbol table"}, records);
  }
  for (const std::string& info : messagesOf(header, MessageType::LinkInfo)) checkIndexInfo({info, "group"}, 8);
  for (const std::string& link : messagesOf(header, MessageType::Link)) checkLink({link, "link"});
  return header.contains(MessageType::SymbolTable) || header.contains(MessageType::LinkInfo);
}

}  // namespace lamina::detail::hdf5
