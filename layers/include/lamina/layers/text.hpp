// Layers with a vocabulary. Its first ids are reserved: one for the mask token, if there is one and the output is ids,
// and then those for the tokens that it lacks.
#pragma once

#include <lamina/layers/categories.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace lamina::detail {
class Vocabulary;
struct Tokenizer;
}  // namespace lamina::detail

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct StringLookupOptions {
  std::optional<int> maxTokens{};  ///< With the reserved ones
  int numOovIndices = 1;           ///< How many ids unknown tokens share. With 0, such a token is an error
  std::optional<std::string> maskToken{};
  std::string oovToken = "[UNK]";
  std::vector<std::string> vocabulary{};
  std::vector<float> idfWeights{};
  bool invert = false;  ///< Takes ids and gives tokens
  OutputMode outputMode = OutputMode::Int;
  bool padToMaxTokens = false;
  std::string name{};
  std::vector<std::int64_t> salt{};  ///< As for `Hashing`
};

struct IntegerLookupOptions {
  std::optional<int> maxTokens{};
  int numOovIndices = 1;
  std::optional<std::int64_t> maskToken{};
  std::int64_t oovToken = -1;
  std::vector<std::int64_t> vocabulary{};
  std::vector<float> idfWeights{};
  bool invert = false;
  OutputMode outputMode = OutputMode::Int;
  bool padToMaxTokens = false;
  std::string oovMethod = "floormod";  ///< Or "farmhash": how an unknown token chooses among several ids
  std::vector<std::int64_t> salt{};
  std::string name{};
};

/// As in Keras, case, punctuation and white space are those of ASCII.
enum class Standardize : std::uint8_t { LowerAndStripPunctuation, Lower, StripPunctuation, Never };
/// Where a text is cut into tokens.
enum class Split : std::uint8_t { Whitespace, Character, Never };

struct TextVectorizationOptions {
  std::optional<int> maxTokens{};
  Standardize standardize = Standardize::LowerAndStripPunctuation;
  Split split = Split::Whitespace;
  std::vector<int> ngrams{};  ///< The numbers of words in a token. Keras' `ngrams=2` is `{1, 2}`
  OutputMode outputMode = OutputMode::Int;
  std::optional<int> outputSequenceLength{};  ///< By default, that of the batch's longest text. A Session needs it
  bool padToMaxTokens = false;
  std::vector<std::string> vocabulary{};
  std::vector<float> idfWeights{};
  std::string name{};
};

namespace detail {

class VocabularyLayer : public UnaryLayer {
 public:
  /// With the reserved tokens, so that each token's position is its id. They are strings, or int64.
  Tensor vocabulary() const;
  /// Replaces the vocabulary with the commonest tokens in `data`, which is a batch of inputs.
  void adapt(const Tensor& data);

 protected:
  using UnaryLayer::UnaryLayer;

  using DocumentVisitor = std::function<void(std::span<const std::string> tokens)>;

  const Vocabulary& tokens() const;
  /// Lists the options of the vocabulary. Reading them makes a new one.
  void describeVocabulary(Fields& fields);
  void setUp(std::shared_ptr<Vocabulary> vocabulary) { vocabulary_ = std::move(vocabulary); }

 private:
  friend class Vocabulary;

  /// The tokens of each sample.
  virtual void forEachDocument(const Tensor& data, const DocumentVisitor& visit) const = 0;

  std::shared_ptr<Vocabulary> vocabulary_;
};

class Lookup : public VocabularyLayer {
 public:
  std::string className() const override;

 protected:
  explicit Lookup(const StringLookupOptions& options);
  explicit Lookup(const IntegerLookupOptions& options);

 private:
  void describe(Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;
  void forEachDocument(const Tensor& data, const DocumentVisitor& visit) const override;
};

}  // namespace detail

/// Gives each string its id in a vocabulary.
class StringLookup final : public LayerOf<StringLookup, detail::Lookup> {
 public:
  explicit StringLookup(const StringLookupOptions& options = {}) : LayerOf(options) {}
};

/// Gives each integer its id in a vocabulary.
class IntegerLookup final : public LayerOf<IntegerLookup, detail::Lookup> {
 public:
  explicit IntegerLookup(const IntegerLookupOptions& options = {}) : LayerOf(options) {}
};

/// Takes (batch) or (batch, 1) strings in UTF-8, and gives the ids of their tokens: 0 pads, and 1 is any unknown one.
class TextVectorization final : public LayerOf<TextVectorization, detail::VocabularyLayer> {
 public:
  explicit TextVectorization(const TextVectorizationOptions& options = {});

  std::string className() const override { return "TextVectorization"; }

 private:
  void describe(detail::Fields& fields) override;
  void validate() const;
  Tensor transform(const Tensor& x, Context& context) const override;
  void forEachDocument(const Tensor& data, const DocumentVisitor& visit) const override;
  detail::Tokenizer tokenizer() const;
  Shape rowAxes(const Shape& input) const;
  Dim sequenceLength(const Tensor& rows, Context& context) const;

  Standardize standardize_;
  Split split_;
  std::vector<int> ngrams_;
  std::optional<int> length_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
