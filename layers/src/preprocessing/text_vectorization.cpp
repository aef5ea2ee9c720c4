#include "core/tensor_access.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "layers/evaluation.hpp"
#include "layers/vocabulary.hpp"
#include "preprocessing/encoding.hpp"

#include <algorithm>
#include <numeric>

namespace lamina {

using namespace detail;

namespace {

constexpr int widestNgram = 1000;

int checkWidth(int width) {
  if (width < 1 || width > widestNgram) fail<ValueError>("ngrams must be from 1 to {}, but got {}", widestNgram, width);
  return width;
}

Tensor asRows(const Tensor& x, const Shape& rowAxes) {
  return ops::reshape(x, {rowAxes.product(), x.shape().slice(rowAxes.rank()).product()});
}

}  // namespace

TextVectorization::TextVectorization(const TextVectorizationOptions& options)
    : LayerOf(options.name),
      standardize_(options.standardize),
      split_(options.split),
      ngrams_(options.ngrams),
      length_(options.outputSequenceLength) {
  Vocabulary::Settings settings{
      .maxTokens = options.maxTokens, .mode = options.outputMode, .padToMaxTokens = options.padToMaxTokens};
  settings.reserved.maskToken = "";
  settings.reserved.unknownToken = "[UNK]";
  setUp(std::make_shared<Vocabulary>(settings, options.vocabulary, options.idfWeights));
  validate();
}

void TextVectorization::describe(Fields& fields) {
  fields.choice("standardize", standardize_, {"lower_and_strip_punctuation", "lower", "strip_punctuation", nullptr});
  fields.choice("split", split_, {"whitespace", "character", nullptr});
  ConfigValue widths = ngrams_.empty() ? ConfigValue() : ConfigValue(ngrams_);
  fields("ngrams", widths);
  if (widths.isNumber()) {
    ngrams_.resize(checkWidth(widths.as<int>()));
    std::iota(ngrams_.begin(), ngrams_.end(), 1);
  } else if (!widths.isNull()) {
    ngrams_ = widths.as<std::vector<int>>();
  }
  fields("output_sequence_length", length_);
  describeVocabulary(fields);
  validate();
}

void TextVectorization::validate() const {
  std::ranges::for_each(ngrams_, checkWidth);
  checkPositive(length_.value_or(1), "output_sequence_length");
  if (length_ && tokens().settings().mode != OutputMode::Int) {
    throw ValueError("output_sequence_length needs the output mode int");
  }
}

Tokenizer TextVectorization::tokenizer() const {
  const bool both = standardize_ == Standardize::LowerAndStripPunctuation;
  Tokenizer tokenizer{both || standardize_ == Standardize::Lower,
                      both || standardize_ == Standardize::StripPunctuation};
  if (split_ != Split::Never) {
    tokenizer.split = split_ == Split::Whitespace ? Tokenizer::Split::Whitespace : Tokenizer::Split::Character;
  }
  if (!ngrams_.empty()) tokenizer.ngramWidths = ngrams_;
  return tokenizer;
}

/// The axes that tell one sequence of tokens from another. Strings that are not split form one along the last axis.
Shape TextVectorization::rowAxes(const Shape& input) const {
  if (split_ == Split::Never) return input.slice(0, -1);
  if (input.rank() < 2) return input;
  if (!input.back().isCompatibleWith(1)) {
    fail<ShapeError>("expected one string for each sample, but got the shape {}", input);
  }
  return input.slice(0, -1);
}

Dim TextVectorization::sequenceLength(const Tensor& rows, Context& context) const {
  if (length_) return *length_;
  if (split_ == Split::Never && ngrams_.empty()) return rows.shape()[1];
  Dim longest = rows.hasValues() ? 0 : None;
  if (rows.hasValues()) {
    tokenizer().forEachRow(
        rows, [&](std::span<const std::string> row) { longest = std::max(longest.value(), std::ssize(row)); });
  }
  return Evaluation::of(context).textLengths.settle(longest);
}

Tensor TextVectorization::transform(const Tensor& x, Context& context) const {
  const OutputMode mode = tokens().settings().mode;
  const Vocabulary::Contents contents = tokens().read(context);
  const Shape samples = rowAxes(x.shape());
  const Tensor texts = asRows(x, samples);
  const bool runs = Evaluation::of(context).computesValues();
  const Tensor rows = runs ? texts : TensorAccess::abstract(texts.type());
  if (mode == OutputMode::Int || mode == OutputMode::OneHot) {
    const Dim length = sequenceLength(texts, context);
    Tensor ids = ops::reshape(tokenIds(rows, tokenizer(), contents.table, length, mode == OutputMode::Int ? 0 : -1),
                              samples + Shape{length});
    return mode == OutputMode::Int ? ids : encodeIds(ids, mode, tokens().depth());
  }
  const Dim depth = tokens().depth();
  Tensor counts = ops::reshape(tokenCounts(rows, tokenizer(), contents.table, depth), samples + Shape{depth});
  if (mode == OutputMode::MultiHot) return ops::minimum(counts, 1);
  return runs && mode == OutputMode::TfIdf ? counts * tokens().paddedWeights(contents) : counts;
}

void TextVectorization::forEachDocument(const Tensor& data, const DocumentVisitor& visit) const {
  tokenizer().forEachRow(asRows(data, data.rank() == 1 ? data.shape() : rowAxes(data.shape())), visit);
}

}  // namespace lamina
