// Variables, lists, tables and random numbers.
#include "core/text.hpp"
#include "import/tensorflow/machine.hpp"
#include "layers/tensor_config.hpp"

namespace lamina::detail::tf {
namespace {

Rule assigning(Tensor (*combine)(const Operand& old, const Operand& given)) {
  return [combine](const Operands& in) {
    const std::size_t index = in.as<VariableHandle>(0).index;
    const Tensor value = combine(in[0], in[1]);
    if (!value.shape().isCompatibleWith(in[0].shape()))
      fail<ShapeError>("a variable of the shape {} cannot take {}", in[0].shape(), value.shape());
    in.machine->variables[index] = ops::reshape(value, in[0].shape());
    return Values();
  };
}

/// An item that was never set is zeros.
Value setItem(const Operands& in) {
  const auto& list = in.as<TensorList>(0);
  const Tensor item = ops::expandDims(in[2], 0);
  const bool grows = in.get("resize_if_index_out_of_bounds", false) && in.integer(1) == list.size;
  if (list.size == (grows ? 0 : 1)) return TensorList{1, item};
  const Tensor stack = list.stack ? *list.stack
                                  : ops::broadcastTo(in.machine->anchored(ops::cast(Operand(0).tensor(), item.dtype())),
                                                     item.shape().with(0, list.size));
  return grows ? TensorList{list.size + 1, ops::concatenate({stack, item})}
               : TensorList{list.size, ops::updateSlice(stack, in[1], item)};
}

Tensor stackOf(const Operands& in) {
  const std::optional<Tensor>& stack = in.as<TensorList>(0).stack;
  if (!stack) throw ValueError("its list has no items");
  return *stack;
}

Value listOf(const Operands& in) { return TensorList{in[0].shape().front().value(), in[0]}; }

Value makeTable(const Operands& in) {
  if (in[0].rank() != 1 || in[0].shape() != in[1].shape() || !in[0].hasValues())
    throw ValueError("its keys and values do not pair up");
  return Table{in[0], in[1]};
}

/// A key's id is its place, counted from 1. Any other token's is 0.
TokenTablePtr placesOfKeys(const Operands& in, const Table& table) {
  if (table.keys.dtype() == DType::String)
    return std::make_shared<const TokenTable>(table.keys.toVector<std::string>(), ReservedIds());
  std::vector<std::string> tokens;
  for (const std::int64_t key : Operands{in.machine, in.node, Values(1, table.keys)}.integers(0))
    tokens.push_back(std::to_string(key));
  return std::make_shared<const TokenTable>(std::move(tokens), ReservedIds());
}

Tensor valuesByPlace(const Table& table, const Tensor& otherwise) {
  return ops::concatenate({ops::reshape(otherwise, {1}), table.values});
}

Tensor find(const Operands& in) {
  const auto& table = in.as<Table>(0);
  return ops::take(valuesByPlace(table, in[2]), lookUp(in[1], placesOfKeys(in, table)));
}

// These two are what `replaceIdioms` makes. Their inputs begin with the texts, the table and its default.

Tokenizer tokenizerOf(const Operands& in) {
  const std::vector<int> widths = in.get("ngram_widths", std::vector{1});
  if (std::ranges::any_of(widths, [](int width) { return width < 1; })) throw ValueError("an n-gram needs a word");
  return {in.get("lowers", false), in.get("strips_punctuation", false), Tokenizer::Split::Whitespace, widths};
}

Tensor textRows(const Operands& in) {
  if (in[0].dtype() != DType::String) throw ValueError("it takes texts");
  return ops::reshape(in[0], {in[0].shape().front(), 1});
}

Tensor wordIds(const Operands& in) {
  const auto& table = in.as<Table>(1);
  const Shape shape = in.shape(3, -1);
  if (shape.rank() != 2 || shape[1] == -1)
    throw ValueError("lamina runs a traced TextVectorization only with an output_sequence_length");
  const Tensor ids = ops::concatenate({valuesByPlace(table, in[2]), ops::reshape(in[4], {1})});
  return ops::take(
      ids, tokenIds(textRows(in), tokenizerOf(in), placesOfKeys(in, table), shape[1], ids.shape()[0].value() - 1));
}

Tensor wordCounts(const Operands& in) {
  const auto& table = in.as<Table>(1);
  const Tensor ids = valuesByPlace(table, in[2]);
  const Tensor counts =
      ops::scatterAdd(tokenCounts(textRows(in), tokenizerOf(in), placesOfKeys(in, table), ids.shape()[0]), ids,
                      in.shape(3).product(), 1);
  return castByName(in.get("binary_output", false) ? ops::minimum(counts, 1) : counts, in.text("T"));
}

}  // namespace

Rules resourceRules() {
  return {
      {"ReadVariableOp", [](const Operands& in) { return in[0]; }},
      {"AssignVariableOp", assigning([](const Operand&, const Operand& given) { return given.tensor(); })},
      {"AssignAddVariableOp", assigning(ops::add)},
      {"AssignSubVariableOp", assigning(ops::subtract)},
      {"TensorListReserve", [](const Operands& in) -> Value { return TensorList{in.shape(1).elementCount()}; }},
      {"TensorListFromTensor", listOf},
      {"TensorListLength",
       [](const Operands& in) { return integersAs(DType::Int32, {}, {in.as<TensorList>(0).size}); }},
      {"TensorListGetItem", [](const Operands& in) { return itemAt(stackOf(in), in, 1, 0); }},
      {"TensorListSetItem", setItem},
      {"TensorListStack", stackOf},
      {"LookupTable", makeTable},
      {"LookupTableFindV2", find},
      {"WordIds", wordIds},
      {"WordCounts", wordCounts},
      {"RandomUniform", [](const Operands& in) { return ops::randomUniform(in.shape(0)); }},
      {"RandomStandardNormal", [](const Operands& in) { return ops::randomNormal(in.shape(0)); }},
  };
}

}  // namespace lamina::detail::tf
