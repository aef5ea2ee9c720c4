// The bytecode of each Python, as one set of instructions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace lamina::detail::python {

/// Those between them read like the one before.
enum class Version : std::uint8_t {
  Python27,
  Python35,
  Python36,
  Python38,
  Python310,
  Python311,
  Python312,
  Python313,
  Python314
};

enum class Op : std::uint8_t {
  Unknown,
  Nothing,
  Extend,
  Pop,
  EndFor,
  Copy,
  CopySeveral,
  Swap,
  Rotate,
  PushNull,
  PushNone,
  LoadConstant,
  LoadInteger,
  LoadLocal,
  LoadTwoLocals,
  TakeLocal,
  StoreLocal,
  StoreTwoLocals,
  StoreAndLoad,
  MakeCell,
  LoadCell,
  LoadFromCell,
  StoreInCell,
  LoadGlobal,
  LoadAttribute,
  LoadMethod,
  Import,
  ImportFrom,
  Negate,
  Not,
  Invert,
  Binary,
  Compare,
  Is,
  Contains,
  StoreItem,
  TakeSlice,
  BuildSlice,
  BuildTuple,
  BuildList,
  JoinToTuple,
  JoinToList,
  ListToTuple,
  Intrinsic,
  Append,
  AppendAll,
  Unpack,
  UnpackWithRest,
  BuildDict,
  BuildDictOfKeys,
  StoreInDict,
  MergeDict,
  Jump,
  JumpBack,
  JumpTo,
  JumpIfFalse,
  JumpIfTrue,
  JumpIfNone,
  JumpUnlessNone,
  JumpBackIfFalse,
  JumpBackIfTrue,
  JumpBackIfNone,
  JumpBackUnlessNone,
  KeepIfFalse,
  KeepIfTrue,
  Iterate,
  Next,
  EnterLoop,
  LeaveLoop,
  Break,
  Return,
  ReturnConstant,
  Yield,
  Raise,
  Print,
  Call,
  CallWithNames,
  CallWithList,
  CallWithBoth,
  CallUnpacked,
  NameKeywords,
  MakeFunction,
  MakeClosure,
  SetFunctionPart
};

/// The arguments of Op::Binary, which are Python 3.14's. Adding `inPlace` gives the form that assigns.
enum class Operator : std::uint8_t {
  Add,
  And,
  FloorDivide,
  MatMul = 4,
  Multiply,
  Remainder,
  Or,
  Power,
  Subtract = 10,
  Divide,
  Xor,
  Subscript = 26,
  OldDivide
};
inline constexpr std::uint32_t inPlace = 13;

struct Instruction {
  Op op;
  std::uint32_t argument;
  std::size_t offset;  ///< In bytes, of its first prefix
  std::size_t end;
};

std::vector<Instruction> decode(std::string_view bytecode, Version version);

/// Of 3.11 and 3.12, the one whose instructions and caches these are. Nothing if they read alike.
std::optional<Version> tell311From312(std::string_view bytecode);

}  // namespace lamina::detail::python
