#include "files/pickle.hpp"

#include <lamina/core/shape.hpp>
#include "core/fail.hpp"

#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

namespace lamina::detail {
namespace {

constexpr std::size_t mostPickleSteps = 10'000'000;

struct EndOfPickle : std::exception {};

[[noreturn]] void refuseDamagedPickle() { throw FormatError("the pickle is damaged"); }

/// From a `numpy.dtype`, whose state has the size only for texts and records.
std::int64_t itemSizeOf(const Pickled& dtype) {
  if (dtype.state == nullptr || dtype[0].text.empty()) refuseDamagedPickle();
  std::int64_t size = (*dtype.state)[5].integer;
  const std::string_view digits = dtype[0].text.substr(1);
  if (size < 0) std::from_chars(digits.data(), digits.data() + digits.size(), size);
  return size;
}

}  // namespace

const Pickled* Pickled::find(std::string_view key) const {
  for (std::size_t index = 0; kind == Kind::Dictionary && index + 1 < items.size(); index += 2) {
    if (items[index]->text == key) return items[index + 1];
  }
  return nullptr;
}

const Pickled& Pickled::at(std::string_view key) const {
  const Pickled* value = find(key);
  if (value == nullptr) fail<FormatError>("the pickle lacks {}", quote(key));
  return *value;
}

const Pickled& Pickled::operator[](std::size_t index) const {
  if (index >= items.size()) refuseDamagedPickle();
  return *items[index];
}

class Pickle::Machine {
 public:
  struct Progress {
    std::string_view rest;
    std::size_t decodable = rest.size() * 2;  ///< Python writes a short text once, however often it occurs
    std::size_t steps = 0;
  };

  Machine(Pickle& pickle, Progress& progress, bool isNested)
      : pickle_(&pickle), progress_(&progress), isNested_(isNested) {}

  const Pickled* run() {
    while (true) {
      spend(1);
      const auto opcode = static_cast<unsigned char>(take(1)[0]);
      if (opcode == '.') return pop();
      if (!pushValue(opcode) && !buildCollection(opcode) && !buildObject(opcode) && !moveRecords(opcode))
        fail<FormatError>("the pickle is damaged, or has the opcode {:#x}, which lamina does not read", opcode);
    }
  }

 private:
  using Kind = Pickled::Kind;
  using Items = std::vector<Pickled*>;

  void spend(std::size_t steps) {
    progress_->steps += steps;
    if (progress_->steps > mostPickleSteps) fail<FormatError>("a pickle is limited to {} steps", mostPickleSteps);
  }

  std::string_view take(std::uint64_t count) {
    std::string_view& rest = progress_->rest;
    if (count > rest.size()) throw EndOfPickle();
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  std::uint64_t takeNumber(std::size_t width) {
    std::uint64_t number = 0;
    take(width).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  std::string_view takeLine() {
    const std::string_view line = take(progress_->rest.find('\n'));
    take(1);
    return line;
  }

  void push(Pickled record) { stack_.push_back(&pickle_->records_.emplace_back(std::move(record))); }
  void pushInteger(std::uint64_t number) { push({Kind::Integer, static_cast<std::int64_t>(number)}); }
  void pushCounted(Kind kind, std::size_t width) { push({kind, 0, take(takeNumber(width))}); }

  Items popLast(std::size_t count) {
    if (count > stack_.size()) refuseDamagedPickle();
    Items last(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return last;
  }

  Items popToMark() {
    if (marks_.empty()) refuseDamagedPickle();
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return popLast(stack_.size() - mark);
  }

  Pickled* pop() { return popLast(1)[0]; }
  Pickled* top() { return stack_.emplace_back(pop()); }
  void extend(const Items& items) { std::ranges::copy(items, std::back_inserter(top()->items)); }

  // Each of these is false for the others' opcodes. The comments have the names that `pickletools` gives them.

  bool pushValue(unsigned char opcode) {
    switch (opcode) {
      case 'N': push({}); break;
      case 0x88:
      case 0x89: pushInteger(opcode == 0x88 ? 1 : 0); break;  // NEWTRUE, NEWFALSE
      case 'K': pushInteger(takeNumber(1)); break;
      case 'M': pushInteger(takeNumber(2)); break;
      case 'J': pushInteger(static_cast<std::int32_t>(takeNumber(4))); break;
      case 0x8A: pushInteger(takeNumber(takeNumber(1))); break;  // LONG1
      case 0x8B: pushCounted(Kind::Other, 4); break;             // LONG4
      case 'I':
      case 'L': push({Kind::Other, 0, takeLine()}); break;
      case 'G': push({Kind::Other, 0, take(8)}); break;  // BINFLOAT
      case 0x8C: pushCounted(Kind::Text, 1); break;
      case 'X': pushCounted(Kind::Text, 4); break;
      case 0x8D: pushCounted(Kind::Text, 8); break;
      case 'C':
      case 'U': pushCounted(Kind::Bytes, 1); break;
      case 'B':
      case 'T': pushCounted(Kind::Bytes, 4); break;
      case 0x8E:
      case 0x96: pushCounted(Kind::Bytes, 8); break;  // BINBYTES8, BYTEARRAY8
      default: return false;
    }
    return true;
  }

  bool buildCollection(unsigned char opcode) {
    switch (opcode) {
      case ')':
      case ']':
      case 0x8F: push({Kind::Sequence}); break;  // EMPTY_TUPLE, EMPTY_LIST, EMPTY_SET
      case '}': push({Kind::Dictionary}); break;
      case 't':
      case 0x91: push({.kind = Kind::Sequence, .items = popToMark()}); break;  // TUPLE, FROZENSET
      case 0x85:
      case 0x86:
      case 0x87: push({.kind = Kind::Sequence, .items = popLast(opcode - 0x84)}); break;
      case 'a': extend(popLast(1)); break;
      case 's': extend(popLast(2)); break;
      case 'e':
      case 'u':
      case 0x90: extend(popToMark()); break;  // APPENDS, SETITEMS, ADDITEMS
      default: return false;
    }
    return true;
  }

  bool buildObject(unsigned char opcode) {
    switch (opcode) {
      case 'c':  // GLOBAL
        takeLine();
        push({Kind::Name, 0, takeLine()});
        break;
      case 0x93: push({Kind::Name, 0, popLast(2)[1]->text}); break;  // STACK_GLOBAL
      case 'R':
      case 0x81: pushCall(popLast(2)); break;                             // REDUCE, NEWOBJ
      case 0x92: pushCall(popLast(3)); break;                             // NEWOBJ_EX
      case 'o': push({.kind = Kind::Call, .items = popToMark()}); break;  // OBJ
      case 'b': setState(pop()); break;
      default: return false;
    }
    return true;
  }

  bool moveRecords(unsigned char opcode) {
    switch (opcode) {
      case 0x80: take(1); break;  // PROTO
      case 0x95: take(8); break;  // FRAME
      case '(': marks_.push_back(stack_.size()); break;
      case '0': pop(); break;
      case '1': popToMark(); break;
      case '2': stack_.push_back(top()); break;
      case 0x94: memo_.emplace(memo_.size(), top()); break;  // MEMOIZE
      case 'q':
      case 'r': memo_[takeNumber(opcode == 'q' ? 1 : 4)] = top(); break;  // BINPUT, LONG_BINPUT
      case 'h':
      case 'j':  // BINGET, LONG_BINGET
        if (stack_.emplace_back(memo_[takeNumber(opcode == 'h' ? 1 : 4)]) == nullptr) refuseDamagedPickle();
        break;
      default: return false;
    }
    return true;
  }

  /// Protocol 2 has no bytes, and spells them as a call that encodes a text.
  void pushCall(const Items& parts) {
    const Pickled& arguments = *parts[1];
    spend(arguments.items.size());
    if (parts[0]->text != "encode" || arguments.items.size() != 2 || arguments[1].text != "latin1")
      return push({Kind::Call, 0, parts[0]->text, arguments.items});
    const std::string_view text = arguments[0].text;
    if (text.size() > progress_->decodable || !utf8::is_valid(text)) refuseDamagedPickle();
    progress_->decodable -= text.size();
    std::string& bytes = pickle_->decoded_.emplace_back();
    for (const auto* next = text.begin(); next != text.end();) bytes += static_cast<char>(utf8::unchecked::next(next));
    push({Kind::Bytes, 0, bytes});
  }

  void setState(Pickled* state) {
    top()->state = state;
    if (top()->text == "NumpyArrayWrapper") takeArrayOfJoblib(*state);
  }

  void takeArrayOfJoblib(const Pickled& facts) {
    spend(facts.items.size());
    const Pickled& dtype = facts.at("dtype");
    const std::int64_t itemSize = itemSizeOf(dtype);
    if (const bool holdsObjects = (*dtype.state)[7].integer % 2 != 0; holdsObjects) {
      if (isNested_) refuseDamagedPickle();
      Machine(*pickle_, *progress_, true).run();
      return;
    }
    const Pickled* alignment = facts.find("numpy_array_alignment_bytes");
    if (alignment != nullptr && alignment->kind == Kind::Integer) take(takeNumber(1));
    Dim size = itemSize;
    spend(facts.at("shape").items.size());
    for (const Pickled* length : facts.at("shape").items) size = size * length->integer;
    pickle_->records_.push_back({Kind::Bytes, 0, take(size.value())});
  }

  Pickle* pickle_;
  Progress* progress_;
  bool isNested_;
  Items stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, Pickled*> memo_;
};

Pickle::Pickle(std::string_view bytes) {
  Machine::Progress progress{bytes};
  try {
    result_ = Machine(*this, progress, false).run();
  } catch (const EndOfPickle&) {
    result_ = nullptr;
  }
}

}  // namespace lamina::detail
