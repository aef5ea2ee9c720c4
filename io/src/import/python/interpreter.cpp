#include "import/python/interpreter.hpp"

#include <algorithm>
#include <array>

namespace lamina::detail::python {
namespace {

[[noreturn]] void damagedCode() { throw FormatError("its code is damaged"); }

template <class List>
auto& itemAt(List& list, std::size_t index) {
  if (index >= list.size()) damagedCode();
  return list[index];
}

/// One call of a function.
class Frame {
 public:
  Frame(const Closure& function, const CallArguments& arguments, Library& library, int depth)
      : code_(function.code), library_(&library), heap_(&library.heap()), depth_(depth) {
    heap_->spend(code_->variables.size());
    variables_.assign(code_->variables.size(), Unset{});
    bindParameters(function, arguments);
    makeCells(function);
  }

  Object run() {
    constexpr std::uint32_t isGenerator = 0x20;
    while (!result_) {
      heap_->spend(1);
      now_ = itemAt(code_->instructions, next_++);
      const bool isKnown =
          runOnStack() || runOnVariables() || runOperator() || runOnContainers() || runJump() || runCall();
      if (!isKnown) fail<ValueError>("it has a statement that lamina does not evaluate (opcode {})", now_.argument);
    }
    // Nothing has an effect, so a generator may as well run to its end at once.
    return (code_->flags & isGenerator) != 0 ? heap_->make(Iterator{yielded_}) : *result_;
  }

 private:
  void bindParameters(const Closure& function, const CallArguments& arguments) {
    constexpr std::uint32_t takesRest = 4;
    constexpr std::uint32_t takesKeywords = 8;
    const std::size_t named = code_->positionals + code_->keywordsOnly;
    const auto surplus = arguments.positional.begin() +
                         static_cast<std::ptrdiff_t>(std::min(code_->positionals, arguments.positional.size()));
    std::copy(arguments.positional.begin(), surplus, variables_.begin());
    Dict others = arguments.keywords;
    for (std::size_t index = 0; index < named; ++index) {
      if (!variables_[index].is<Unset>()) continue;
      const std::string& name = code_->variables[index];
      const std::size_t fromEnd = code_->positionals - index;
      if (auto given = others.extract(name)) {
        variables_[index] = given.mapped();
      } else if (index < code_->positionals && fromEnd <= function.defaults.size()) {
        variables_[index] = function.defaults[function.defaults.size() - fromEnd];
      } else if (function.keywordDefaults.contains(name)) {
        variables_[index] = function.keywordDefaults.at(name);
      } else {
        fail<ValueError>("its function lacks the argument {}", quote(name));
      }
    }
    std::size_t slot = named;
    if ((code_->flags & takesRest) != 0) {
      itemAt(variables_, slot++) = heap_->tuple({surplus, arguments.positional.end()});
    } else if (surplus != arguments.positional.end()) {
      throw ValueError("its function is given too many arguments");
    }
    if ((code_->flags & takesKeywords) != 0) {
      itemAt(variables_, slot) = heap_->make(others);
    } else if (!others.empty()) {
      fail<ValueError>("its function takes no argument {}", quote(others.begin()->first));
    }
  }

  void makeCells(const Closure& function) {
    if (function.cells.size() != code_->freeCount) throw FormatError("its closure does not fit its code");
    const std::size_t firstFree = variables_.size() - code_->freeCount;
    std::ranges::copy(function.cells, variables_.begin() + static_cast<std::ptrdiff_t>(firstFree));
    for (std::size_t cell = code_->firstCell; cell < firstFree && isBefore(Version::Python311); ++cell) {
      heap_->spend(cell);
      const auto parameter = std::ranges::find(code_->variables, code_->variables[cell]) - code_->variables.begin();
      variables_[cell] = heap_->make(Cell{variables_[parameter]});
    }
  }

  bool isBefore(Version version) const { return code_->version < version; }

  // The stack.

  Object& peek(std::size_t depth = 1) { return itemAt(stack_, stack_.size() - depth); }
  void push(const Object& object) { stack_.push_back(object); }
  Object pop() { return pop(1)[0]; }
  /// With the top last.
  Objects pop(std::size_t count) {
    if (count > stack_.size()) damagedCode();
    Objects top(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return top;
  }

  void copySeveral() {
    heap_->spend(now_.argument);
    for (std::uint32_t count = 0; count < now_.argument; ++count) push(Object(peek(now_.argument)));
  }

  bool runOnStack() {
    switch (now_.op) {
      case Op::Nothing: break;
      case Op::Pop: pop(); break;
      case Op::EndFor: pop(isBefore(Version::Python313) ? 2 : 1); break;
      case Op::Copy: push(Object(peek(now_.argument))); break;
      case Op::CopySeveral: copySeveral(); break;
      case Op::Swap: std::swap(peek(), peek(now_.argument)); break;
      case Op::Rotate: std::rotate(&peek(now_.argument), &peek(), &peek() + 1); break;
      case Op::PushNull: push(Unset{}); break;
      case Op::PushNone: push({}); break;
      case Op::LoadConstant: push(itemAt(code_->constants, now_.argument)); break;
      case Op::LoadInteger: push(std::int64_t{now_.argument}); break;
      default: return false;
    }
    return true;
  }

  // Variables and names.

  void pushVariable(std::size_t index, const Object& value) {
    if (value.is<Unset>())
      fail<ValueError>("it reads {} before that has a value", quote(itemAt(code_->variables, index)));
    push(value);
  }
  void load(std::size_t index) { pushVariable(index, itemAt(variables_, index)); }
  void store(std::size_t index) { itemAt(variables_, index) = pop(); }
  std::size_t cellIndex() const { return code_->firstCell + now_.argument; }
  Cell& cell() { return itemAt(variables_, cellIndex()).to<Cell>("a cell"); }

  /// From that version on, the lowest bit asks for the empty slot that a call has beside its function.
  const std::string& nameWithFlag(Version since) {
    if (!isBefore(since) && now_.argument % 2 == 1) push(Unset{});
    return itemAt(code_->names, isBefore(since) ? now_.argument : now_.argument / 2);
  }

  void loadAttribute(bool isMethod) {
    const Object owner = pop();
    if (isMethod && !isBefore(Version::Python311)) push(Unset{});
    push(library_->attribute(owner, nameWithFlag(Version::Python312)));
  }

  void importModule() {
    const bool takesMembers = pop().isTrue();
    pop();
    const std::string& path = itemAt(code_->names, now_.argument);
    Object module = library_->global(path.substr(0, path.find('.')));
    for (std::size_t dot = path.find('.'); takesMembers && dot != std::string::npos;) {
      const std::size_t start = std::exchange(dot, path.find('.', dot + 1)) + 1;
      module = library_->attribute(module, path.substr(start, dot - start));
    }
    push(module);
  }

  bool runOnVariables() {
    const std::uint32_t argument = now_.argument;
    switch (now_.op) {
      case Op::LoadLocal: load(argument); break;
      case Op::LoadTwoLocals: load(argument / 16), load(argument % 16); break;
      case Op::TakeLocal: push(std::exchange(itemAt(variables_, argument), Unset{})); break;
      case Op::StoreLocal: store(argument); break;
      case Op::StoreTwoLocals: store(argument / 16), store(argument % 16); break;
      case Op::StoreAndLoad: store(argument / 16), load(argument % 16); break;
      case Op::MakeCell: itemAt(variables_, argument) = heap_->make(Cell{itemAt(variables_, argument)}); break;
      case Op::LoadCell: load(cellIndex()); break;
      case Op::LoadFromCell: pushVariable(cellIndex(), cell().content); break;
      case Op::StoreInCell: cell().content = pop(); break;
      case Op::LoadGlobal: push(library_->global(nameWithFlag(Version::Python311))); break;
      case Op::LoadAttribute: loadAttribute(false); break;
      case Op::LoadMethod: loadAttribute(true); break;
      case Op::Import: importModule(); break;
      case Op::ImportFrom: push(library_->attribute(peek(), itemAt(code_->names, argument))); break;
      default: return false;
    }
    return true;
  }

  // Operators.

  void applyBinary() {
    const Objects pair = pop(2);
    const std::uint32_t number = now_.argument;
    if (number > static_cast<std::uint32_t>(Operator::OldDivide)) damagedCode();
    if (auto* list = pair[0].as<Sequence>();
        list != nullptr && list->kind == Sequence::Kind::List && number == inPlace) {
      std::ranges::copy(heap_->itemsOf(pair[1]), std::back_inserter(list->items));
      return push(pair[0]);
    }
    push(library_->binary(static_cast<Operator>(number < 2 * inPlace ? number % inPlace : number), pair[0], pair[1]));
  }

  bool isSame(const Objects& pair) {
    if (pair[0].is<UnknownSize>()) pair[0].refuse("");
    if (pair[0].isNone() || pair[1].isNone()) return pair[0].isNone() && pair[1].isNone();
    if (!pair[1].is<bool>()) pair[1].refuse("None, True or False after `is`");
    return pair[0].is<bool>() && heap_->areEqual(pair[0], pair[1]);
  }

  bool contains(const Objects& pair) {
    return std::ranges::any_of(heap_->itemsOf(pair[1]),
                               [&](const Object& item) { return heap_->areEqual(pair[0], item); });
  }

  /// Up to Python 3.8, `in` and `is` come after the six relations.
  void applyComparison() {
    const std::uint32_t relation = now_.argument >> (isBefore(Version::Python312)   ? 0U
                                                     : isBefore(Version::Python313) ? 4U
                                                                                    : 5U);
    const Objects pair = pop(2);
    if (relation < 6 || relation > 9) return push(library_->compare(relation, pair[0], pair[1]));
    push((relation < 8 ? contains(pair) : isSame(pair)) == (relation % 2 == 0));
  }

  Object sliceFrom(Objects bounds) {
    if (bounds.size() > 3) damagedCode();
    bounds.resize(3);
    return heap_->sequence(Sequence::Kind::Slice, std::move(bounds));
  }

  /// Each of two bits tells of a bound.
  void takeSlice() {
    const Object stop = now_.argument >= 2 ? pop() : Object();
    const Object key = sliceFrom({now_.argument % 2 == 1 ? pop() : Object(), stop});
    push(library_->binary(Operator::Subscript, pop(), key));
  }

  void storeItem() {
    const Objects parts = pop(3);
    Sequence& list = parts[1].to<Sequence>("a list to assign to");
    library_->binary(Operator::Subscript, parts[1], parts[2].toInteger());  // which checks the index
    list.items[(parts[2].toInteger() + list.items.size()) % list.items.size()] = parts[0];
  }

  bool runOperator() {
    switch (now_.op) {
      case Op::Negate: push(library_->negate(pop())); break;
      case Op::Invert: push(library_->invert(pop())); break;
      case Op::Not: push(!pop().isTrue()); break;
      case Op::Binary: applyBinary(); break;
      case Op::Compare: applyComparison(); break;
      case Op::Is: push(isSame(pop(2)) == (now_.argument == 0)); break;
      case Op::Contains: push(contains(pop(2)) == (now_.argument == 0)); break;
      case Op::TakeSlice: takeSlice(); break;
      case Op::BuildSlice: push(sliceFrom(pop(now_.argument))); break;
      case Op::StoreItem: storeItem(); break;
      default: return false;
    }
    return true;
  }

  // Containers.

  Objects joined(const Objects& iterables) {
    Objects items;
    for (const Object& iterable : iterables) std::ranges::copy(heap_->itemsOf(iterable), std::back_inserter(items));
    return items;
  }

  void unpack(std::size_t before, std::optional<std::size_t> after) {
    Objects items = heap_->itemsOf(pop());
    if (after ? items.size() < before + *after : items.size() != before) {
      fail<ValueError>("it unpacks {} into {} names", countOf(items.size(), "item"), before + after.value_or(0));
    }
    if (after) {
      const auto first = items.begin() + static_cast<std::ptrdiff_t>(before);
      const auto last = items.end() - static_cast<std::ptrdiff_t>(*after);
      const Object rest = heap_->list({first, last});
      items.insert(items.erase(first, last), rest);
    }
    stack_.insert(stack_.end(), items.rbegin(), items.rend());
  }

  Dict dictFrom(const Objects& keys, const Objects& values) {
    if (keys.size() != values.size()) damagedCode();
    Dict dict;
    for (std::size_t index = 0; index < keys.size(); ++index)
      merge({{keys[index].to<std::string>("text as a key"), values[index]}}, dict);
    return dict;
  }

  void merge(const Dict& from, Dict& into) {
    for (const auto& [key, value] : from) {
      heap_->spend(1 + key.size() / 16);
      into.insert_or_assign(key, value);
    }
  }

  /// From keys and values in turns.
  Dict popPairs(std::size_t count) {
    std::array<Objects, 2> columns;
    for (std::size_t index = 0; const Object& item : pop(2 * count)) columns.at(index++ % 2).push_back(item);
    return dictFrom(columns[0], columns[1]);
  }

  /// With a tuple of their keys on top.
  Dict popNamed() {
    const Objects keys = heap_->itemsOf(pop());
    return dictFrom(keys, pop(keys.size()));
  }

  void appendTo(const Objects& items) {
    std::ranges::copy(items, std::back_inserter(peek(now_.argument).to<Sequence>("a list").items));
  }

  bool runOnContainers() {
    constexpr std::uint32_t unaryPlus = 5;
    constexpr std::uint32_t listToTuple = 6;
    const std::uint32_t count = now_.argument;
    if (now_.op == Op::Intrinsic && count != listToTuple) return count == unaryPlus;
    switch (now_.op) {
      case Op::BuildTuple: push(heap_->tuple(pop(count))); break;
      case Op::BuildList: push(heap_->list(pop(count))); break;
      case Op::JoinToTuple: push(heap_->tuple(joined(pop(count)))); break;
      case Op::JoinToList: push(heap_->list(joined(pop(count)))); break;
      case Op::Intrinsic:
      case Op::ListToTuple: push(heap_->tuple(joined(pop(1)))); break;
      case Op::Append: appendTo(pop(1)); break;
      case Op::AppendAll: appendTo(joined(pop(1))); break;
      case Op::Unpack: unpack(count, std::nullopt); break;
      case Op::UnpackWithRest: unpack(count % 256, count / 256); break;
      case Op::BuildDict: push(heap_->make(popPairs(isBefore(Version::Python35) ? 0 : count))); break;
      case Op::BuildDictOfKeys: push(heap_->make(popNamed())); break;
      case Op::StoreInDict:
      case Op::MergeDict: {
        if (now_.op == Op::StoreInDict) std::swap(peek(), peek(2));
        const Dict more = now_.op == Op::StoreInDict ? popPairs(1) : pop().to<Dict>("a dictionary");
        merge(more, peek(std::max(count, 1U)).to<Dict>("a dictionary"));
        break;
      }
      default: return false;
    }
    return true;
  }

  // Jumps.

  std::size_t distance() const { return std::size_t{now_.argument} * (isBefore(Version::Python310) ? 1 : 2); }
  std::size_t ahead() const { return now_.end + distance(); }
  std::size_t behind() const { return now_.end - distance(); }
  /// Of a conditional jump.
  std::size_t target() const { return isBefore(Version::Python311) ? distance() : ahead(); }

  void jumpIf(bool condition, std::size_t offset) {
    if (!condition) return;
    next_ =
        std::ranges::lower_bound(code_->instructions, offset, {}, &Instruction::offset) - code_->instructions.begin();
    if (itemAt(code_->instructions, next_).offset != offset) damagedCode();
  }

  void keepIf(bool wanted) {
    if (peek().isTrue() == wanted) return jumpIf(true, target());
    pop();
  }

  void takeNext() {
    Iterator& iterator = peek().to<Iterator>("an iterator");
    if (iterator.next < iterator.items.size()) return push(iterator.items[iterator.next++]);
    // Since Python 3.12, the instructions after the loop clear its two slots.
    isBefore(Version::Python312) ? static_cast<void>(pop()) : push({});
    jumpIf(true, ahead());
  }

  void leaveLoop(bool breaks) {
    const auto [end, height] = itemAt(loops_, loops_.size() - 1);
    loops_.pop_back();
    pop(stack_.size() - height);
    jumpIf(breaks, end);
  }

  bool runJump() {
    switch (now_.op) {
      case Op::Jump: jumpIf(true, ahead()); break;
      case Op::JumpBack: jumpIf(true, behind()); break;
      case Op::JumpTo: jumpIf(true, distance()); break;
      case Op::JumpIfFalse: jumpIf(!pop().isTrue(), target()); break;
      case Op::JumpIfTrue: jumpIf(pop().isTrue(), target()); break;
      case Op::JumpIfNone: jumpIf(isSame({pop(), {}}), target()); break;
      case Op::JumpUnlessNone: jumpIf(!isSame({pop(), {}}), target()); break;
      case Op::JumpBackIfFalse: jumpIf(!pop().isTrue(), behind()); break;
      case Op::JumpBackIfTrue: jumpIf(pop().isTrue(), behind()); break;
      case Op::JumpBackIfNone: jumpIf(isSame({pop(), {}}), behind()); break;
      case Op::JumpBackUnlessNone: jumpIf(!isSame({pop(), {}}), behind()); break;
      case Op::KeepIfFalse: keepIf(false); break;
      case Op::KeepIfTrue: keepIf(true); break;
      case Op::Iterate: push(peek().is<Iterator*>() ? pop() : heap_->make(Iterator{heap_->itemsOf(pop())})); break;
      case Op::Next: takeNext(); break;
      case Op::EnterLoop: loops_.emplace_back(ahead(), stack_.size()); break;
      case Op::LeaveLoop: leaveLoop(false); break;
      case Op::Break: leaveLoop(true); break;
      case Op::Return: result_ = pop(); break;
      case Op::ReturnConstant: result_ = itemAt(code_->constants, now_.argument); break;
      case Op::Yield: yielded_.push_back(std::exchange(peek(), {})); break;
      case Op::Raise:
        fail<ValueError>("it raises an exception: {}", printable(now_.argument > 0 ? peek().describe() : ""));
      case Op::Print: throw ValueError("it uses 'print', which lamina does not evaluate");
      default: return false;
    }
    return true;
  }

  // Functions.

  /// Since Python 3.11 the function shares two slots with nothing, or with its first argument.
  void callWith(CallArguments arguments) {
    Objects slots = pop(isBefore(Version::Python311) ? 1 : 2);
    std::erase_if(slots, [](const Object& slot) { return slot.is<Unset>(); });
    if (slots.size() == 2) arguments.positional.insert(arguments.positional.begin(), slots[1]);
    const Object callee = itemAt(slots, 0);
    const auto* closure = callee.as<Closure>();
    push(closure != nullptr ? evaluate(*closure, arguments, *library_, depth_ + 1) : library_->call(callee, arguments));
  }

  /// Up to Python 3.5, the argument counts the positional ones, and in its second byte the pairs of a name and a value.
  void callInOldForm(bool hasList, bool hasDict) {
    Dict keywords = hasDict ? pop().to<Dict>("a dictionary") : Dict();
    const Objects more = hasList ? heap_->itemsOf(pop()) : Objects();
    merge(popPairs(now_.argument / 256), keywords);
    Objects positional = pop(now_.argument % 256);
    positional.insert(positional.end(), more.begin(), more.end());
    callWith({positional, keywords});
  }

  void callCounted(bool hasNames) {
    if (isBefore(Version::Python36)) return callInOldForm(false, hasNames);
    if (keywordNames_) push(*keywordNames_);
    const Dict keywords = hasNames || std::exchange(keywordNames_, std::nullopt) ? popNamed() : Dict();
    callWith({pop(now_.argument - keywords.size()), keywords});
  }

  void callUnpacked() {
    const Object keywords = !isBefore(Version::Python314) || now_.argument % 2 == 1 ? pop() : Unset{};
    Dict named;
    if (!keywords.is<Unset>()) merge(keywords.to<Dict>("a dictionary"), named);
    callWith({heap_->itemsOf(pop()), named});
  }

  /// By its bit among the flags of a function that is made.
  void setPart(Closure& function, std::uint32_t bit, const Object& part) {
    if (bit == 1) function.defaults = heap_->itemsOf(part);
    if (bit == 2) merge(part.to<Dict>("a dictionary"), function.keywordDefaults);
    if (bit == 8) function.cells = heap_->itemsOf(part);
  }

  void makeFunction() {
    if (!isBefore(Version::Python35) && isBefore(Version::Python311)) pop();  // its name
    Closure& function = *heap_->make(Closure{&pop().to<Code>("code")});
    if (now_.op == Op::MakeClosure) setPart(function, 8, pop());
    if (isBefore(Version::Python36)) {
      if (now_.argument >= 256)
        throw ValueError("lamina does not evaluate an inner function with annotations or named defaults");
      function.defaults = pop(now_.argument);
    }
    for (std::uint32_t bit = 8; bit > 0 && !isBefore(Version::Python36) && isBefore(Version::Python313); bit /= 2) {
      if ((now_.argument & bit) != 0) setPart(function, bit, pop());
    }
    push(&function);
  }

  bool runCall() {
    switch (now_.op) {
      case Op::Call: callCounted(false); break;
      case Op::CallWithNames: callCounted(true); break;
      case Op::CallWithList: callInOldForm(true, false); break;
      case Op::CallWithBoth: callInOldForm(true, true); break;
      case Op::CallUnpacked: callUnpacked(); break;
      case Op::NameKeywords: keywordNames_ = itemAt(code_->constants, now_.argument); break;
      case Op::MakeFunction:
      case Op::MakeClosure: makeFunction(); break;
      case Op::SetFunctionPart: {
        const Objects pair = pop(2);
        setPart(pair[1].to<Closure>("a function"), now_.argument, pair[0]);
        push(pair[1]);
        break;
      }
      default: return false;
    }
    return true;
  }

  const Code* code_;
  Library* library_;
  Heap* heap_;
  int depth_;
  Objects variables_;
  Objects stack_;
  Objects yielded_;
  std::vector<std::pair<std::size_t, std::size_t>> loops_;  // where each ends, and the stack's height at its start
  std::optional<Object> keywordNames_;
  std::optional<Object> result_;
  Instruction now_{};
  std::size_t next_ = 0;
};

}  // namespace

Object evaluate(const Closure& function, const CallArguments& arguments, Library& library, int depth) {
  constexpr int deepest = 32;
  if (depth > deepest) fail<ValueError>("its calls are nested past the limit of {}", deepest);
  return Frame(function, arguments, library, depth).run();
}

}  // namespace lamina::detail::python
