// The parts of an HDF5 file, as its format specification (version 3.0) lays them out.
#pragma once

#include "files/screening/cursor.hpp"
#include "files/source.hpp"

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lamina::detail::hdf5 {

enum class MessageType : std::uint16_t {
  Dataspace = 1,
  LinkInfo = 2,
  Datatype = 3,
  OldFillValue = 4,
  FillValue = 5,
  Link = 6,
  ExternalFiles = 7,
  Layout = 8,
  GroupInfo = 10,
  Filters = 11,
  Attribute = 12,
  Continuation = 16,
  SymbolTable = 17,
  AttributeInfo = 21,
  ReferenceCount = 22,
  SharedDatatype = 0x8003,  ///< Not HDF5's: a Datatype message that only points to one
};

/// The messages that describe a group or a dataset.
using ObjectHeader = std::multimap<MessageType, std::string>;

/// Reads a file's records. No two overlap in a sound file, so reading more than its size means that they form a loop.
class Records {
 public:
  explicit Records(Source source);

  std::uint64_t root() const { return root_; }
  std::uint64_t entriesInSymbolNode() const { return 2 * symbolNodeHalf_; }
  bool holds(std::uint64_t address, std::uint64_t count) const { return address <= size_ && count <= size_ - address; }
  std::string read(std::uint64_t address, std::uint64_t count);

  ObjectHeader readHeader(std::uint64_t address);
  /// Calls `visit` with the key and the address of each leaf of a B-tree of symbols, or else of chunks.
  void readTree(std::uint64_t address, bool holdsSymbols, std::uint64_t keyBytes,
                const std::function<void(Cursor key, std::uint64_t leaf)>& visit, std::uint64_t above = 256);
  /// An object in a global heap, where strings of variable length are.
  std::string_view heapObject(std::uint64_t heap, std::uint64_t index);

  /// The type that a shared message points to, which is stored as an object of its own.
  const std::string& committedType(Cursor pointer);

 private:
  std::string peek(std::uint64_t address, std::uint64_t count);

  Source source_;
  std::uint64_t size_;
  std::uint64_t claimed_ = 0;
  std::uint64_t root_ = 0;
  // Half the capacity of each kind of node.
  std::uint64_t symbolNodeHalf_ = 4;
  std::uint64_t groupTreeHalf_ = 16;
  std::uint64_t chunkTreeHalf_ = 32;
  std::map<std::uint64_t, std::map<std::uint64_t, std::string>> heaps_;
  std::map<std::uint64_t, ObjectHeader> typeHeaders_;
};

struct Datatype {
  std::uint64_t size;
  bool isVariable;
  bool isText = false;
};

Datatype checkDatatype(Cursor& message, int depth = 0);
/// Gives the sizes of its axes. One without elements has the one size 0.
std::vector<std::uint64_t> checkDataspace(Cursor message);
/// Of the sizes and the `factor`. Throws FormatError if that overflows.
std::uint64_t productOf(const std::vector<std::uint64_t>& sizes, std::uint64_t factor);

struct Attribute {
  Datatype type;
  std::string values;
};

using Attributes = std::map<std::string, Attribute, std::less<>>;

/// Nothing if there are so many that they have moved out of the header.
std::optional<Attributes> checkAttributes(const ObjectHeader& header, Records& records);

/// Of an attribute that was checked.
std::vector<std::string> textsOf(const Attribute& attribute, Records& records);
/// False if it is not a group.
bool checkGroup(const ObjectHeader& header, Records& records);
void checkDataset(const ObjectHeader& header, Records& records);

}  // namespace lamina::detail::hdf5
