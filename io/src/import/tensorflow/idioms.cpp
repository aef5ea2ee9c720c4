#include "import/tensorflow/idioms.hpp"

namespace lamina::detail::tf {
namespace {

/// A place in a function, from which its operands can be looked at. A wrong turn leads to a node with no op.
class Cursor {
 public:
  Cursor(const Function& function, Edge at) : edge(at), function_(&function) {}

  bool is(std::string_view op, int output = 0) const { return node().op == op && edge.output == output; }
  Cursor operator[](std::size_t input) const {
    return {*function_, input < node().inputs.size() ? node().inputs[input] : Edge()};
  }
  ConfigValue attribute(std::string_view name) const { return node().attributes.get<ConfigValue>(name, {}); }
  bool isEmptyText() const {
    return node().value && node().value->type() == TensorType{{}, DType::String} &&
           node().value->values<std::string>()[0].empty();
  }
  bool isEmptyArray() const { return node().value && node().value->shape().elementCount() == 0; }
  /// The only element of a constant integer.
  std::optional<std::int64_t> integer() const {
    const std::optional<Tensor>& value = node().value;
    if (!value || value->rank() != 0) return std::nullopt;
    if (value->dtype() == DType::Int32) return value->values<std::int32_t>()[0];
    return value->dtype() == DType::Int64 ? std::optional(value->values<std::int64_t>()[0]) : std::nullopt;
  }

  Edge edge;

 private:
  const Node& node() const { return function_->sourceOf(edge); }

  const Function* function_;
};

/// A node that takes the texts, the table and the id of unknown tokens, if that is all that the `ids` depend on.
std::optional<Node> lookupOfWords(Cursor ids) {
  constexpr std::string_view punctuation = R"([!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\'])";
  // No word is the mask, which is the empty text.
  if (ids.is("SelectV2") && ids[0].is("Equal") && ids[0][1].isEmptyText() && ids[0][0].edge == ids[2][1].edge)
    ids = ids[2];
  if (!ids.is("LookupTableFindV2")) return std::nullopt;
  Config options;
  Cursor words = ids[1];
  if (words.is("StringNGrams") && words.attribute("separator") == " " && words.attribute("pad_width") == 0 &&
      words.attribute("preserve_short_sequences") == false) {
    options.set("ngram_widths", words.attribute("ngram_widths"));
    words = words[0];
  }
  if (!words.is("StringSplitV2", 1) || !words[1].isEmptyText() || !words.attribute("maxsplit").isNull())
    return std::nullopt;
  Cursor texts = words[0].is("Squeeze") ? words[0][0] : words[0];
  if (texts.is("StaticRegexReplace") && texts.attribute("pattern") == punctuation && texts.attribute("rewrite") == "" &&
      texts.attribute("replace_global") != false) {
    options.set("strips_punctuation", true);
    texts = texts[0];
  }
  if (texts.is("StringLower") && texts.attribute("encoding") != "utf-8") {
    options.set("lowers", true);
    texts = texts[0];
  }
  return Node{.op = "", .inputs = {texts.edge, ids[0].edge, ids[2].edge}, .attributes = options};
}

/// As `bincount` gives a number of bins that is fixed.
bool isBetweenEqualBounds(const Cursor& at) {
  return at.is("Minimum") && at[1].is("Maximum") && at[0].integer() && at[0].integer() == at[1][0].integer();
}

std::optional<Node> vectorization(const Cursor& at) {
  const bool counts = at.is("RaggedBincount");
  std::optional<Node> node = counts || at.is("RaggedTensorToTensor") ? lookupOfWords(at[1]) : std::nullopt;
  if (!node) return std::nullopt;
  node->op = counts ? "WordCounts" : "WordIds";
  if (!counts) {
    node->inputs.insert(node->inputs.end(), {at[0].edge, at[2].edge});
    return node;
  }
  if (!at[3].isEmptyArray()) return std::nullopt;
  node->inputs.push_back(at[2].edge);
  for (const std::string_view key : {"binary_output", "T"}) node->attributes.set(key, at.attribute(key));
  return node;
}

}  // namespace

void replaceIdioms(Function& function) {
  std::vector<bool> isNewInEachRun(function.nodes.size());
  const auto isNew = [&](Edge edge) -> bool { return !edge.isNone() && isNewInEachRun[edge.node]; };
  for (int index = 1; index < std::ssize(function.nodes); ++index) {
    Node& node = function.nodes[index];
    const bool isNormal = node.op == "StatelessRandomNormalV2";
    if ((isNormal || node.op == "StatelessRandomUniformV2") && node.inputs.size() > 1 && isNew(node.inputs[1])) {
      node.op = isNormal ? "RandomStandardNormal" : "RandomUniform";
      node.inputs.resize(1);
    } else if (isBetweenEqualBounds(Cursor(function, {index}))) {
      node = function.sourceOf(node.inputs[0]);
    } else if (std::optional<Node> whole = vectorization(Cursor(function, {index}))) {
      whole->name = node.name;
      node = std::move(*whole);
    }
    isNewInEachRun[index] = node.isRandom() || node.op == "ReadVariableOp" || node.op == "RngReadAndSkip" ||
                            std::ranges::any_of(node.inputs, isNew);
  }
}

}  // namespace lamina::detail::tf
