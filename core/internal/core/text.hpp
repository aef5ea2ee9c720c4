// The ops between tokens and numbers. A token is a string or an integer, and hashes are TensorFlow's.
#pragma once

#include <lamina/core/tensor.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace lamina::detail {

/// With a salt, the hash is SipHash. Without one it is FarmHash.
using Salt = std::optional<std::array<std::uint64_t, 2>>;

std::uint64_t hashOf(std::string_view token, const Salt& salt);

/// How the ids before a vocabulary's own are used: 0 for the mask, if it has an id, and then those of unknown tokens.
struct ReservedIds {
  std::optional<std::string> maskToken{};
  bool maskHasId = false;  ///< Otherwise the mask gets -1
  std::string unknownToken{};
  std::int64_t unknownCount = 1;
  bool hashesIntegers = false;  ///< Otherwise an unknown integer's id goes by its remainder
  Salt salt{};

  std::int64_t firstUnknown() const { return maskToken && maskHasId ? 1 : 0; }
  std::int64_t count() const { return firstUnknown() + unknownCount; }
};

/// An immutable vocabulary. Integers stand in it in decimal.
class TokenTable {
 public:
  /// Throws ValueError if a token repeats, is the mask, or is not UTF-8.
  TokenTable(std::vector<std::string> tokens, ReservedIds reserved);
  TokenTable(const TokenTable&) = delete;
  TokenTable& operator=(const TokenTable&) = delete;
  ~TokenTable() = default;

  /// With the reserved ids.
  std::int64_t size() const { return reserved_.count() + std::ssize(tokens_); }
  /// Throws ValueError for an unknown token, if no id is reserved for those.
  std::int64_t idOf(std::string_view token) const;
  std::int64_t idOf(std::int64_t token) const;
  const std::string& tokenOf(std::int64_t id) const;

 private:
  std::int64_t find(std::string_view token, std::optional<std::int64_t> number) const;

  std::vector<std::string> tokens_;
  ReservedIds reserved_;
  std::unordered_map<std::string_view, std::int64_t> ids_;
};

using TokenTablePtr = std::shared_ptr<const TokenTable>;

/// Cuts text into tokens. As in Keras, case, punctuation and white space are those of ASCII.
struct Tokenizer {
  enum class Split : std::uint8_t { Never, Whitespace, Character };

  bool lowers = false;
  bool stripsPunctuation = false;
  Split split = Split::Never;
  std::vector<int> ngramWidths{1};

  /// The tokens of several texts, as one sequence.
  std::vector<std::string> operator()(std::span<const std::string_view> texts) const;
  /// The same for each row of a matrix of strings.
  void forEachRow(const Tensor& rows, const std::function<void(std::span<const std::string>)>& visit) const;
};

/// Turns the texts of one sample into numbers, by rules that lie outside core. It is immutable.
class TextEncoder {
 public:
  virtual ~TextEncoder() = default;
  virtual void encode(std::span<const std::string_view> texts, std::span<std::int32_t> numbers) const = 0;
};

/// For each row of a matrix of strings, so many int32 numbers.
Tensor encodeRows(const Tensor& rows, std::shared_ptr<const TextEncoder> encoder, Dim count);

/// The int64 id of each token.
Tensor lookUp(const Tensor& tokens, TokenTablePtr table);
/// The string for each id.
Tensor spell(const Tensor& ids, TokenTablePtr table);
/// For each row of a matrix of strings, the ids of its first `length` tokens, and after them `filler`.
Tensor tokenIds(const Tensor& rows, const Tokenizer& tokenizer, TokenTablePtr table, Dim length, std::int64_t filler);
/// For each row, how often each id under `depth` occurs.
Tensor tokenCounts(const Tensor& rows, const Tokenizer& tokenizer, TokenTablePtr table, Dim depth);

/// Each token's hash modulo `buckets`.
Tensor hashBuckets(const Tensor& tokens, std::int64_t buckets, const Salt& salt);
/// One hash of the tokens at each position of several tensors of one shape, modulo `buckets`.
Tensor hashCrossing(const Tensors& features, std::int64_t buckets);

}  // namespace lamina::detail
