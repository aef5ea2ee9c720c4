#include "layers/text_preprocessor.hpp"

#include <lamina/core/ops.hpp>

#include "core/arithmetic.hpp"
#include "core/text.hpp"
#include "engine/checks.hpp"
#include "layers/evaluation.hpp"

#include <algorithm>
#include <array>

namespace lamina::detail {
namespace {

/// The stretches of a row of numbers, in their order.
constexpr std::array<std::string_view, 3> packedParts{"token_ids", "padding_mask", "segment_ids"};

Tensor packedPart(const Tensor& packed, std::string_view name) {
  const auto place = static_cast<std::int32_t>(std::ranges::find(packedParts, name) - packedParts.begin());
  return ops::take(packed, Tensor::of<std::int32_t>({}, {place}), 1);
}

Tensor asRowsOfTexts(const Tensor& texts) {
  if (texts.dtype() != DType::String) fail<ValueError>("expected strings, but got {}", toString(texts.dtype()));
  if (texts.rank() == 1) return ops::expandDims(texts, -1);
  checkRank(texts.shape(), 2);
  return texts;
}

/// Shortens the texts until all fit into the `room`.
void cutToFit(std::vector<TokenIds>& texts, std::int64_t room, bool inTurn) {
  std::vector<std::size_t> kept(texts.size());
  for (std::int64_t before = -1; room > 0 && room != before;) {
    before = room;
    for (std::size_t text = 0; text < texts.size(); ++text) {
      const auto taken =
          std::min<std::int64_t>({static_cast<std::int64_t>(texts[text].size() - kept[text]), inTurn ? 1 : room, room});
      kept[text] += taken;
      room -= taken;
    }
  }
  for (std::size_t text = 0; text < texts.size(); ++text) texts[text].resize(kept[text]);
}

}  // namespace

class TextPreprocessor::Packer final : public TextEncoder {
 public:
  struct Sequence {
    TokenIds ids;
    TokenIds segments;
  };

  Packer(SubwordsPtr subwords, Packing packing) : subwords_(std::move(subwords)), packing_(std::move(packing)) {}

  const Subwords& subwords() const { return *subwords_; }
  const Packing& packing() const { return packing_; }

  Sequence pack(std::span<const std::string_view> texts) const {
    const std::int64_t room = std::int64_t{packing_.length} + (packing_.isCausal ? 1 : 0) - std::ssize(packing_.start) -
                              std::ssize(packing_.end) - (std::ssize(texts) - 1) * std::ssize(packing_.separator);
    if (room < 0 || texts.empty() || (packing_.isCausal && texts.size() > 1)) {
      fail<ShapeError>("it cannot pack {} into {} steps", countOf(texts.size(), "text"), packing_.length);
    }
    std::vector<TokenIds> encoded;
    for (const std::string_view text : texts) encoded.push_back(subwords_->encode(text));
    cutToFit(encoded, room, packing_.cutsInTurn);
    Sequence sequence{packing_.start, {}};
    for (std::int32_t segment = 0; const TokenIds& ids : encoded) {
      const TokenIds& ending = &ids == &encoded.back() ? packing_.end : packing_.separator;
      sequence.ids.insert(sequence.ids.end(), ids.begin(), ids.end());
      sequence.ids.insert(sequence.ids.end(), ending.begin(), ending.end());
      sequence.segments.resize(sequence.ids.size(), segment++);
    }
    return sequence;
  }

  void encode(std::span<const std::string_view> texts, std::span<std::int32_t> numbers) const override {
    const Sequence sequence = pack(texts);
    const std::size_t length = numbers.size() / packedParts.size();
    for (std::size_t step = 0; step < length; ++step) {
      const bool isInside = step < sequence.ids.size();
      numbers[step] = isInside ? sequence.ids[step] : packing_.padding;
      numbers[length + step] = (packing_.isCausal ? isInside : numbers[step] != packing_.padding) ? 1 : 0;
      numbers[2 * length + step] = isInside ? sequence.segments[step] : 0;
    }
  }

  /// As (batch, parts, length).
  static Tensor apply(const std::shared_ptr<const Packer>& packer, const Tensor& rows, Dim length) {
    return ops::reshape(encodeRows(rows, packer, length * packedParts.size()),
                        {rows.shape()[0], packedParts.size(), length});
  }

 private:
  SubwordsPtr subwords_;
  Packing packing_;
};

TextPreprocessor::TextPreprocessor(std::string className, const std::string& name, SubwordsPtr subwords,
                                   Packing packing, std::vector<std::string> outputs)
    : LayerOf(name),
      className_(std::move(className)),
      packer_(std::make_shared<const Packer>(std::move(subwords), std::move(packing))),
      outputs_(std::move(outputs)) {
  checkPositive(packer_->packing().length, "sequence_length");
}

const Subwords& TextPreprocessor::subwords() const { return packer_->subwords(); }
const Packing& TextPreprocessor::packing() const { return packer_->packing(); }

Dim TextPreprocessor::lengthFor(const Tensor& rows, Context& context) const {
  constexpr std::int64_t step = 8;  // so that few lengths are compiled
  const std::int64_t most = packing().length;
  if (packing().isCausal) return most;
  Dim measured = None;
  if (rows.hasValues()) {
    const std::span<const std::string> texts = rows.values<std::string>();
    const std::int64_t width = rows.shape()[1].value();
    std::int64_t longest = 1;
    for (auto first = texts.begin(); first != texts.end() && longest < most; first += width) {
      longest = std::max(longest, std::ssize(packer_->pack(std::vector<std::string_view>(first, first + width)).ids));
    }
    measured = std::min(roundedUp(longest, step), most);
  }
  return Evaluation::of(context).textLengths.settleUpTo(measured, most);
}

Tensors TextPreprocessor::forward(const Tensors& inputs, Context& context) const {
  checkInputCount(shapesOf(inputs), 1);
  const Tensor rows = asRowsOfTexts(inputs[0]);
  const Dim length = lengthFor(rows, context);
  const Evaluation& evaluation = Evaluation::of(context);
  if (!evaluation.computesValues()) {
    return Tensors(outputs_.size(), ops::cast(evaluation.zeros({rows.shape()[0], length}), DType::Int32));
  }
  const Tensor packed = Packer::apply(packer_, rows, length);
  Tensors outputs;
  for (const std::string& name : outputs_) outputs.push_back(packedPart(packed, name));
  return outputs;
}

TextPreprocessor::NextTokens TextPreprocessor::nextTokens(const Tensor& texts) const {
  const Tensor later = ops::sliceAxis(Packer::apply(packer_, asRowsOfTexts(texts), Dim(packing().length) + 1), -1, {1});
  return {packedPart(later, "token_ids"), ops::cast(packedPart(later, "padding_mask"), DType::Float32)};
}

}  // namespace lamina::detail
