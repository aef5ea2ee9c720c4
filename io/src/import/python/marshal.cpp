#include "import/python/marshal.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

namespace lamina::detail::python {
namespace {

/// Reads with the layout that began with one version.
class MarshalReader {
 public:
  MarshalReader(std::string_view bytes, Version layout, Heap& heap) : rest_(bytes), layout_(layout), heap_(&heap) {}

  /// The outermost is the last.
  std::vector<Code*> readAll() {
    if (!read(0).is<Code*>() || !rest_.empty()) damaged();
    return codes_;
  }

 private:
  [[noreturn]] static void damaged() {
    throw FormatError("its code is damaged or cut short, or is not from Python 2.7 or 3.5 to 3.14");
  }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) damaged();
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  std::uint64_t number(std::size_t bytes) {
    std::uint64_t value = 0;
    for (std::size_t shift = 0; const char byte : take(bytes))
      value |= std::uint64_t{static_cast<std::uint8_t>(byte)} << 8 * shift++;
    return value;
  }

  Object read(int depth) {
    constexpr int deepest = 32;
    constexpr std::uint8_t isReferenced = 0x80;
    if (depth > deepest) damaged();
    const auto tag = static_cast<std::uint8_t>(number(1));
    if ((tag & isReferenced) == 0) return readTagged(static_cast<char>(tag), depth);
    const std::size_t place = references_.size();
    references_.emplace_back(Unset{});
    const Object object = readTagged(static_cast<char>(tag - isReferenced), depth);
    return references_[place] = object;
  }

  Object readTagged(char tag, int depth) {
    switch (tag) {
      case 'N': return {};
      case 'T': return true;
      case 'F': return false;
      case '.': return Argument::Ellipsis{};
      case 'i': return std::int64_t{static_cast<std::int32_t>(number(4))};
      case 'I': return static_cast<std::int64_t>(number(8));
      case 'l': return readLong();
      case 'g': return std::bit_cast<double>(number(8));
      case 'z':
      case 'Z': return heap_->text(std::string(take(number(1))));
      case 's':
      case 'u':
      case 'a':
      case 'A': return heap_->text(std::string(take(number(4))));
      case 't': return readInterned();
      case 'r':
      case 'R': return referenced(number(4));
      case ')': return heap_->tuple(readMany(number(1), depth));
      case '(':
      case '>': return heap_->tuple(readMany(number(4), depth));
      case ':': return heap_->sequence(Sequence::Kind::Slice, readMany(3, depth));
      case 'c': return readCode(depth);
      default: damaged();
    }
  }

  Object referenced(std::size_t place) const {
    if (place >= references_.size() || references_[place].is<Unset>()) damaged();
    return references_[place];
  }

  Object readInterned() {
    const Object text = heap_->text(std::string(take(number(4))));
    return layout_ == Version::Python27 ? references_.emplace_back(text) : text;
  }

  /// In digits of 15 bits. One that is too large for an integer becomes a float.
  Object readLong() {
    const std::int64_t count = static_cast<std::int32_t>(number(4));
    long double value = 0;
    for (std::int64_t digit = 0; digit < std::abs(count); ++digit)
      value += std::ldexp(static_cast<long double>(number(2)), static_cast<int>(15 * digit));
    value = count < 0 ? -value : value;
    return std::abs(value) <= 0x1p53 ? Object(static_cast<std::int64_t>(value)) : static_cast<double>(value);
  }

  Objects readMany(std::size_t count, int depth) {
    Objects items;
    while (items.size() < count) items.push_back(read(depth + 1));
    return items;
  }

  template <class Content>
  const Content& readAs(int depth) {
    const Content* content = read(depth + 1).as<Content>();
    if (content == nullptr) damaged();
    return *content;
  }

  void readNames(std::vector<std::string>& names, int depth) {
    for (const Object& name : readAs<Sequence>(depth).items) {
      if (!name.is<std::string*>()) damaged();
      heap_->spend(1 + name.as<std::string>()->size() / 16);
      names.push_back(*name.as<std::string>());
    }
  }

  Object readCode(int depth) {
    const bool hasOneTable = layout_ >= Version::Python311;
    Code code;
    code.positionals = number(4);
    if (layout_ >= Version::Python38) number(4);  // those that are only positional
    if (layout_ >= Version::Python35) code.keywordsOnly = number(4);
    take(hasOneTable ? 4 : 8);  // the sizes of a frame
    code.flags = static_cast<std::uint32_t>(number(4));
    code.bytecode = readAs<std::string>(depth);
    code.constants = readAs<Sequence>(depth).items;
    heap_->spend(code.bytecode.size() / 2 + code.constants.size());
    readNames(code.names, depth);
    readNames(code.variables, depth);
    if (hasOneTable) {
      code.freeCount = std::ranges::count_if(readAs<std::string>(depth),
                                             [](char kind) { return static_cast<std::uint8_t>(kind) >= 0x80; });
    } else {
      std::vector<std::string> free;
      readNames(free, depth);
      code.firstCell = code.variables.size();
      code.freeCount = free.size();
      readNames(code.variables, depth);
      code.variables.insert(code.variables.end(), free.begin(), free.end());
    }
    readMany(hasOneTable ? 3 : 2, depth);  // its file and its names
    take(4);
    const auto& lines = readAs<std::string>(depth);
    for (std::size_t at = 0; at < lines.size(); at += 2) code.lineTableSpan += static_cast<std::uint8_t>(lines[at]);
    if (hasOneTable) readAs<std::string>(depth);  // exceptions, which end an evaluation anyway
    if (code.bytecode.empty() || code.positionals + code.keywordsOnly + code.freeCount > code.variables.size())
      damaged();
    return codes_.emplace_back(heap_->make(std::move(code)));
  }

  std::string_view rest_;
  Version layout_;
  Heap* heap_;
  Objects references_;
  std::vector<Code*> codes_;
};

/// The data has no version number, so each of these goes by a trait of the code itself.
Version versionOf(const std::vector<Code*>& codes, Version layout) {
  const std::string& bytecode = codes.back()->bytecode;
  if (layout == Version::Python35)
    return bytecode.size() % 2 == 1 || bytecode.back() == 'S' ? layout : Version::Python36;
  if (layout == Version::Python38) return codes.back()->lineTableSpan == bytecode.size() ? Version::Python310 : layout;
  if (layout == Version::Python27) return layout;
  // Only the making of cells and of a generator comes before RESUME.
  for (std::size_t at = 0; at < bytecode.size(); at += 2) {
    const auto number = static_cast<std::uint8_t>(bytecode[at]);
    const bool isNewResume = number == 149 && bytecode.substr(at + 1).starts_with('\0');  // or else COPY_FREE_VARS
    if (number == 128 || isNewResume) return number == 128 ? Version::Python314 : Version::Python313;
    if (number != 151) continue;
    for (const Code* code : codes) {
      if (const std::optional<Version> version = tell311From312(code->bytecode)) return *version;
    }
    return Version::Python311;
  }
  throw FormatError("its code is damaged, or is from a Python after 3.14");
}

}  // namespace

const Code& unmarshal(std::string_view bytes, Heap& heap) {
  constexpr std::size_t mostBytes = 1 << 16;
  if (bytes.size() > mostBytes) fail<FormatError>("its code is past the limit of {} bytes", mostBytes);
  for (const Version layout : {Version::Python311, Version::Python38, Version::Python35, Version::Python27}) {
    std::vector<Code*> codes;
    try {
      codes = MarshalReader(bytes, layout, heap).readAll();
    } catch (const FormatError&) {
      if (layout == Version::Python27) throw;
      continue;
    }
    const Version version = versionOf(codes, layout);
    for (Code* code : codes) {
      code->version = version;
      code->instructions = decode(code->bytecode, version);
    }
    return *codes.back();
  }
  throw std::logic_error("the last layout throws");
}

}  // namespace lamina::detail::python
