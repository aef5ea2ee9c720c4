#include "import/python/instructions.hpp"

#include <lamina/core/error.hpp>

#include <algorithm>
#include <array>

namespace lamina::detail::python {
namespace {

using enum Op;

struct Opcode {
  Op op;
  /// In 2.7, 3.5, 3.6 to 3.8, 3.9 and 3.10, and each of 3.11 to 3.14. It is 0 where there is none.
  std::array<std::uint8_t, 8> numbers;
  int argument = -1;  ///< If the opcode implies it
};

constexpr std::array opcodes = std::to_array<Opcode>({
    {Nothing, {9, 9, 9, 9, 9, 9, 30, 27}},                    // NOP
    {Nothing, {0, 0, 0, 0, 151, 151, 149, 128}},              // RESUME
    {Nothing, {0, 0, 0, 0, 166, 0, 0, 0}},                    // PRECALL
    {Nothing, {0, 0, 0, 0, 149, 149, 62, 60}},                // COPY_FREE_VARS
    {Nothing, {0, 0, 0, 129, 0, 0, 0, 0}},                    // GEN_START
    {Nothing, {0, 0, 0, 0, 0, 0, 0, 28}},                     // NOT_TAKEN
    {Nothing, {0, 0, 0, 0, 0, 0, 40, 39}},                    // TO_BOOL
    {Nothing, {126, 126, 126, 126, 126, 126, 65, 63}},        // DELETE_FAST
    {Extend, {145, 144, 144, 144, 144, 144, 71, 69}},         // EXTENDED_ARG
    {Pop, {1, 1, 1, 1, 1, 1, 32, 31}},                        // POP_TOP
    {Pop, {0, 0, 0, 0, 0, 0, 0, 30}},                         // POP_ITER
    {EndFor, {0, 0, 0, 0, 0, 4, 11, 9}},                      // END_FOR
    {Copy, {0, 0, 0, 0, 120, 120, 61, 59}},                   // COPY
    {Copy, {4, 4, 4, 4, 0, 0, 0, 0}, 1},                      // DUP_TOP
    {CopySeveral, {0, 5, 5, 5, 0, 0, 0, 0}, 2},               // DUP_TOP_TWO
    {CopySeveral, {99, 0, 0, 0, 0, 0, 0, 0}},                 // DUP_TOPX
    {Swap, {0, 0, 0, 0, 99, 99, 115, 117}},                   // SWAP
    {Rotate, {2, 2, 2, 2, 0, 0, 0, 0}, 2},                    // ROT_TWO
    {Rotate, {3, 3, 3, 3, 0, 0, 0, 0}, 3},                    // ROT_THREE
    {Rotate, {5, 0, 6, 6, 0, 0, 0, 0}, 4},                    // ROT_FOUR
    {PushNull, {0, 0, 0, 0, 2, 2, 34, 33}},                   // PUSH_NULL
    {PushNone, {0, 0, 0, 0, 75, 75, 35, 34}},                 // RETURN_GENERATOR
    {PushNone, {0, 0, 0, 0, 0, 0, 0, 81}},                    // LOAD_COMMON_CONSTANT
    {PushNone, {0, 0, 0, 74, 74, 74, 23, 0}},                 // LOAD_ASSERTION_ERROR
    {LoadConstant, {100, 100, 100, 100, 100, 100, 83, 82}},   // LOAD_CONST
    {LoadInteger, {0, 0, 0, 0, 0, 0, 0, 94}},                 // LOAD_SMALL_INT
    {LoadLocal, {124, 124, 124, 124, 124, 124, 85, 84}},      // LOAD_FAST
    {LoadLocal, {0, 0, 0, 0, 0, 127, 87, 88}},                // LOAD_FAST_CHECK
    {LoadLocal, {0, 0, 0, 0, 0, 0, 0, 86}},                   // LOAD_FAST_BORROW
    {LoadTwoLocals, {0, 0, 0, 0, 0, 0, 88, 89}},              // LOAD_FAST_LOAD_FAST
    {LoadTwoLocals, {0, 0, 0, 0, 0, 0, 0, 87}},               // LOAD_FAST_BORROW_LOAD_FAST_BORROW
    {TakeLocal, {0, 0, 0, 0, 0, 143, 86, 85}},                // LOAD_FAST_AND_CLEAR
    {StoreLocal, {125, 125, 125, 125, 125, 125, 110, 112}},   // STORE_FAST
    {StoreTwoLocals, {0, 0, 0, 0, 0, 0, 112, 114}},           // STORE_FAST_STORE_FAST
    {StoreAndLoad, {0, 0, 0, 0, 0, 0, 111, 113}},             // STORE_FAST_LOAD_FAST
    {MakeCell, {0, 0, 0, 0, 135, 135, 94, 97}},               // MAKE_CELL
    {LoadCell, {135, 135, 135, 135, 136, 136, 0, 0}},         // LOAD_CLOSURE
    {LoadFromCell, {136, 136, 136, 136, 137, 137, 84, 83}},   // LOAD_DEREF
    {StoreInCell, {137, 137, 137, 137, 138, 138, 109, 111}},  // STORE_DEREF
    {LoadGlobal, {116, 116, 116, 116, 116, 116, 91, 92}},     // LOAD_GLOBAL
    {LoadAttribute, {106, 106, 106, 106, 106, 106, 82, 80}},  // LOAD_ATTR
    {LoadMethod, {0, 0, 160, 160, 160, 0, 0, 0}},             // LOAD_METHOD
    {Import, {108, 108, 108, 108, 108, 108, 75, 73}},         // IMPORT_NAME
    {ImportFrom, {109, 109, 109, 109, 109, 109, 74, 72}},     // IMPORT_FROM
    {Negate, {11, 11, 11, 11, 11, 11, 42, 41}},               // UNARY_NEGATIVE
    {Nothing, {10, 10, 10, 10, 10, 0, 0, 0}},                 // UNARY_POSITIVE
    {Not, {12, 12, 12, 12, 12, 12, 43, 42}},                  // UNARY_NOT
    {Invert, {15, 15, 15, 15, 15, 15, 41, 40}},               // UNARY_INVERT
    {Binary, {0, 0, 0, 0, 122, 122, 45, 44}},                 // BINARY_OP
    {Binary, {23, 23, 23, 23, 0, 0, 0, 0}, 0},                // BINARY_ADD
    {Binary, {55, 55, 55, 55, 0, 0, 0, 0}, 13},               // INPLACE_ADD
    {Binary, {64, 64, 64, 64, 0, 0, 0, 0}, 1},                // BINARY_AND
    {Binary, {77, 77, 77, 77, 0, 0, 0, 0}, 14},               // INPLACE_AND
    {Binary, {26, 26, 26, 26, 0, 0, 0, 0}, 2},                // BINARY_FLOOR_DIVIDE
    {Binary, {28, 28, 28, 28, 0, 0, 0, 0}, 15},               // INPLACE_FLOOR_DIVIDE
    {Binary, {0, 16, 16, 16, 0, 0, 0, 0}, 4},                 // BINARY_MATRIX_MULTIPLY
    {Binary, {0, 17, 17, 17, 0, 0, 0, 0}, 17},                // INPLACE_MATRIX_MULTIPLY
    {Binary, {20, 20, 20, 20, 0, 0, 0, 0}, 5},                // BINARY_MULTIPLY
    {Binary, {57, 57, 57, 57, 0, 0, 0, 0}, 18},               // INPLACE_MULTIPLY
    {Binary, {22, 22, 22, 22, 0, 0, 0, 0}, 6},                // BINARY_MODULO
    {Binary, {59, 59, 59, 59, 0, 0, 0, 0}, 19},               // INPLACE_MODULO
    {Binary, {66, 66, 66, 66, 0, 0, 0, 0}, 7},                // BINARY_OR
    {Binary, {79, 79, 79, 79, 0, 0, 0, 0}, 20},               // INPLACE_OR
    {Binary, {19, 19, 19, 19, 0, 0, 0, 0}, 8},                // BINARY_POWER
    {Binary, {67, 67, 67, 67, 0, 0, 0, 0}, 21},               // INPLACE_POWER
    {Binary, {24, 24, 24, 24, 0, 0, 0, 0}, 10},               // BINARY_SUBTRACT
    {Binary, {56, 56, 56, 56, 0, 0, 0, 0}, 23},               // INPLACE_SUBTRACT
    {Binary, {27, 27, 27, 27, 0, 0, 0, 0}, 11},               // BINARY_TRUE_DIVIDE
    {Binary, {29, 29, 29, 29, 0, 0, 0, 0}, 24},               // INPLACE_TRUE_DIVIDE
    {Binary, {65, 65, 65, 65, 0, 0, 0, 0}, 12},               // BINARY_XOR
    {Binary, {78, 78, 78, 78, 0, 0, 0, 0}, 25},               // INPLACE_XOR
    {Binary, {25, 25, 25, 25, 25, 25, 5, 0}, 26},             // BINARY_SUBSCR
    {Binary, {21, 0, 0, 0, 0, 0, 0, 0}, 27},                  // BINARY_DIVIDE
    {Binary, {58, 0, 0, 0, 0, 0, 0, 0}, 27},                  // INPLACE_DIVIDE
    {Compare, {107, 107, 107, 107, 107, 107, 58, 56}},        // COMPARE_OP
    {Is, {0, 0, 0, 117, 117, 117, 76, 74}},                   // IS_OP
    {Contains, {0, 0, 0, 118, 118, 118, 59, 57}},             // CONTAINS_OP
    {StoreItem, {60, 60, 60, 60, 60, 60, 39, 38}},            // STORE_SUBSCR
    {TakeSlice, {30, 0, 0, 0, 0, 0, 0, 0}, 0},                // SLICE+0
    {TakeSlice, {31, 0, 0, 0, 0, 0, 0, 0}, 1},                // SLICE+1
    {TakeSlice, {32, 0, 0, 0, 0, 0, 0, 0}, 2},                // SLICE+2
    {TakeSlice, {33, 0, 0, 0, 0, 0, 0, 0}, 3},                // SLICE+3
    {TakeSlice, {0, 0, 0, 0, 0, 26, 4, 1}, 3},                // BINARY_SLICE
    {BuildSlice, {133, 133, 133, 133, 133, 133, 50, 49}},     // BUILD_SLICE
    {BuildTuple, {102, 102, 102, 102, 102, 102, 52, 51}},     // BUILD_TUPLE
    {BuildList, {103, 103, 103, 103, 103, 103, 47, 46}},      // BUILD_LIST
    {JoinToTuple, {0, 152, 152, 0, 0, 0, 0, 0}},              // BUILD_TUPLE_UNPACK
    {JoinToTuple, {0, 0, 158, 0, 0, 0, 0, 0}},                // BUILD_TUPLE_UNPACK_WITH_CALL
    {JoinToList, {0, 149, 149, 0, 0, 0, 0, 0}},               // BUILD_LIST_UNPACK
    {ListToTuple, {0, 0, 0, 82, 82, 0, 0, 0}},                // LIST_TO_TUPLE
    {Intrinsic, {0, 0, 0, 0, 0, 173, 55, 53}},                // CALL_INTRINSIC_1
    {Append, {94, 145, 145, 145, 145, 145, 80, 78}},          // LIST_APPEND
    {AppendAll, {0, 0, 0, 162, 162, 162, 81, 79}},            // LIST_EXTEND
    {Unpack, {92, 92, 92, 92, 92, 92, 117, 119}},             // UNPACK_SEQUENCE
    {UnpackWithRest, {0, 94, 94, 94, 94, 94, 116, 118}},      // UNPACK_EX
    {BuildDict, {105, 105, 105, 105, 105, 105, 48, 47}},      // BUILD_MAP
    {BuildDictOfKeys, {0, 0, 156, 156, 156, 156, 46, 0}},     // BUILD_CONST_KEY_MAP
    {StoreInDict, {54, 0, 0, 0, 0, 0, 0, 0}},                 // STORE_MAP
    {MergeDict, {0, 0, 0, 164, 164, 164, 68, 66}},            // DICT_MERGE
    {MergeDict, {0, 0, 0, 165, 165, 165, 69, 67}},            // DICT_UPDATE
    {Jump, {110, 110, 110, 110, 110, 110, 79, 77}},           // JUMP_FORWARD
    {JumpBack, {0, 0, 0, 0, 140, 140, 77, 75}},               // JUMP_BACKWARD
    {JumpBack, {0, 0, 0, 0, 134, 134, 78, 76}},               // JUMP_BACKWARD_NO_INTERRUPT
    {JumpTo, {113, 113, 113, 113, 0, 0, 0, 0}},               // JUMP_ABSOLUTE
    {JumpIfFalse, {114, 114, 114, 114, 0, 114, 97, 100}},     // POP_JUMP_IF_FALSE
    {JumpIfFalse, {0, 0, 0, 0, 114, 0, 0, 0}},                // POP_JUMP_FORWARD_IF_FALSE
    {JumpIfTrue, {115, 115, 115, 115, 0, 115, 100, 103}},     // POP_JUMP_IF_TRUE
    {JumpIfTrue, {0, 0, 0, 0, 115, 0, 0, 0}},                 // POP_JUMP_FORWARD_IF_TRUE
    {JumpIfNone, {0, 0, 0, 0, 0, 129, 98, 101}},              // POP_JUMP_IF_NONE
    {JumpIfNone, {0, 0, 0, 0, 129, 0, 0, 0}},                 // POP_JUMP_FORWARD_IF_NONE
    {JumpUnlessNone, {0, 0, 0, 0, 0, 128, 99, 102}},          // POP_JUMP_IF_NOT_NONE
    {JumpUnlessNone, {0, 0, 0, 0, 128, 0, 0, 0}},             // POP_JUMP_FORWARD_IF_NOT_NONE
    {JumpBackIfFalse, {0, 0, 0, 0, 175, 0, 0, 0}},            // POP_JUMP_BACKWARD_IF_FALSE
    {JumpBackIfTrue, {0, 0, 0, 0, 176, 0, 0, 0}},             // POP_JUMP_BACKWARD_IF_TRUE
    {JumpBackIfNone, {0, 0, 0, 0, 174, 0, 0, 0}},             // POP_JUMP_BACKWARD_IF_NONE
    {JumpBackUnlessNone, {0, 0, 0, 0, 173, 0, 0, 0}},         // POP_JUMP_BACKWARD_IF_NOT_NONE
    {KeepIfFalse, {111, 111, 111, 111, 111, 0, 0, 0}},        // JUMP_IF_FALSE_OR_POP
    {KeepIfTrue, {112, 112, 112, 112, 112, 0, 0, 0}},         // JUMP_IF_TRUE_OR_POP
    {Iterate, {68, 68, 68, 68, 68, 68, 19, 16}},              // GET_ITER
    {Next, {93, 93, 93, 93, 93, 93, 72, 70}},                 // FOR_ITER
    {EnterLoop, {120, 120, 120, 0, 0, 0, 0, 0}},              // SETUP_LOOP
    {LeaveLoop, {87, 87, 87, 87, 0, 0, 0, 0}},                // POP_BLOCK
    {Break, {80, 80, 80, 0, 0, 0, 0, 0}},                     // BREAK_LOOP
    {Return, {83, 83, 83, 83, 83, 83, 36, 35}},               // RETURN_VALUE
    {ReturnConstant, {0, 0, 0, 0, 0, 121, 103, 0}},           // RETURN_CONST
    {Yield, {86, 86, 86, 86, 86, 150, 118, 120}},             // YIELD_VALUE
    {Raise, {130, 130, 130, 130, 130, 130, 101, 104}},        // RAISE_VARARGS
    {Print, {71, 0, 0, 0, 0, 0, 0, 0}},                       // PRINT_ITEM
    {Print, {72, 0, 0, 0, 0, 0, 0, 0}},                       // PRINT_NEWLINE
    {Call, {131, 131, 131, 131, 0, 0, 0, 0}},                 // CALL_FUNCTION
    {Call, {0, 0, 161, 161, 0, 0, 0, 0}},                     // CALL_METHOD
    {Call, {0, 0, 0, 0, 171, 171, 53, 52}},                   // CALL
    {CallWithNames, {0, 0, 0, 0, 0, 0, 57, 55}},              // CALL_KW
    {CallWithNames, {141, 141, 141, 141, 0, 0, 0, 0}},        // CALL_FUNCTION_KW
    {CallWithList, {140, 140, 0, 0, 0, 0, 0, 0}},             // CALL_FUNCTION_VAR
    {CallWithBoth, {142, 142, 0, 0, 0, 0, 0, 0}},             // CALL_FUNCTION_VAR_KW
    {CallUnpacked, {0, 0, 142, 142, 142, 142, 54, 4}},        // CALL_FUNCTION_EX
    {NameKeywords, {0, 0, 0, 0, 172, 172, 0, 0}},             // KW_NAMES
    {MakeFunction, {132, 132, 132, 132, 132, 132, 26, 23}},   // MAKE_FUNCTION
    {MakeClosure, {134, 134, 0, 0, 0, 0, 0, 0}},              // MAKE_CLOSURE
    {SetFunctionPart, {0, 0, 0, 0, 0, 0, 106, 108}},          // SET_FUNCTION_ATTRIBUTE
});

/// Python 3.8 shares a layout with 3.9, and neither gives another meaning to a number that lamina reads in the other.
const Opcode* findOpcode(std::uint8_t number, Version version) {
  const auto inColumn = [number](std::size_t column) {
    const auto* found =
        std::ranges::find(opcodes, number, [&](const Opcode& opcode) { return opcode.numbers.at(column); });
    return number != 0 && found != opcodes.end() ? found : nullptr;
  };
  if (version == Version::Python38) return inColumn(3) != nullptr ? inColumn(3) : inColumn(2);
  return inColumn(static_cast<std::size_t>(version) - (version > Version::Python38 ? 1 : 0));
}

/// How many empty words of cache follow the instruction at `at`.
std::size_t cachesAfter(std::string_view bytecode, std::size_t at) {
  std::size_t count = 0;
  while (at + 2 * count + 2 < bytecode.size() && bytecode[at + 2 * count + 2] == 0) ++count;
  return count;
}

/// On Windows, Keras turns each byte 92 into 47, as if it were in a path.
std::uint8_t repaired(std::string_view bytecode, std::size_t at, Version version) {
  const auto number = static_cast<std::uint8_t>(bytecode[at]);
  const bool wasBackslash =
      version <= Version::Python312 || (version == Version::Python314 && cachesAfter(bytecode, at) > 0);
  return number == '/' && wasBackslash ? '\\' : number;
}

}  // namespace

std::vector<Instruction> decode(std::string_view bytecode, Version version) {
  constexpr std::uint8_t firstWithArgument = 90;
  const bool hasWords = version >= Version::Python36;
  std::vector<Instruction> instructions;
  std::uint32_t argument = 0;
  for (std::size_t start = 0, at = 0; at < bytecode.size();) {
    const std::uint8_t number = repaired(bytecode, at, version);
    const std::size_t width = hasWords ? 1 : number >= firstWithArgument ? 2 : 0;
    if (at + width >= bytecode.size()) throw FormatError("its bytecode is cut short");
    for (std::size_t byte = width; byte > 0; --byte)
      argument = argument << 8U | static_cast<std::uint8_t>(bytecode[at + byte]);
    at += 1 + width + (version >= Version::Python311 ? 2 * cachesAfter(bytecode, at) : 0);

    const Opcode* opcode = findOpcode(number, version);
    if (opcode != nullptr && opcode->op == Extend) continue;
    if (opcode == nullptr || opcode->argument >= 0) argument = opcode == nullptr ? number : opcode->argument;
    instructions.push_back({opcode != nullptr ? opcode->op : Unknown, argument, start, at});
    argument = 0;
    start = at;
  }
  return instructions;
}

std::optional<Version> tell311From312(std::string_view bytecode) {
  // BINARY_SUBSCR, FOR_ITER, LOAD_ATTR, COMPARE_OP, LOAD_GLOBAL and CALL, with their caches in 3.12.
  constexpr std::array<std::pair<std::uint8_t, std::size_t>, 6> caches{
      {{25, 1}, {93, 1}, {106, 9}, {107, 1}, {116, 4}, {171, 3}}};
  for (std::size_t at = 0; at < bytecode.size(); at += 2) {
    const auto number = static_cast<std::uint8_t>(bytecode[at]);
    if (const auto* known = std::ranges::find(caches, number, [](const auto& entry) { return entry.first; });
        known != caches.end()) {
      return known->second == cachesAfter(bytecode, at) ? Version::Python312 : Version::Python311;
    }
    const bool isOld = findOpcode(number, Version::Python311) != nullptr;
    if (isOld != (findOpcode(number, Version::Python312) != nullptr))
      return isOld ? Version::Python311 : Version::Python312;
  }
  return std::nullopt;
}

}  // namespace lamina::detail::python
