// Layers that turn numbers and strings into the ids of categories, and ids into vectors.
#pragma once

#include <lamina/layers/built_in.hpp>

#include <cstdint>
#include <string>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// What becomes of a layer's ids. The vectors are float32, with one element for each category.
enum class OutputMode : std::uint8_t {
  Int,       ///< The ids themselves
  OneHot,    ///< A vector for each id. It replaces a last axis of size 1, or else adds an axis
  MultiHot,  ///< A vector for each sample, with a 1 for each category that occurs in it
  Count,     ///< The same, with the number of times
  TfIdf      ///< The counts times the categories' `idfWeights`, for layers with a vocabulary
};

struct CategoryEncodingOptions {
  OutputMode outputMode = OutputMode::MultiHot;
  std::string name{};
};

/// Encodes ids under `numTokens`. In the mode `Count`, a second input may give a weight for each id.
class CategoryEncoding final : public LayerOf<CategoryEncoding, detail::BuiltInLayer> {
 public:
  explicit CategoryEncoding(int numTokens, const CategoryEncodingOptions& options = {});

  using Layer::forward;
  std::string className() const override { return "CategoryEncoding"; }
  Tensors forward(const Tensors& inputs, Context& context) const override;

 private:
  void describe(detail::Fields& fields) override;
  void checkInputs(const Shapes& inputs) const override;

  int numTokens_;
  OutputMode mode_;
};

struct CategoryOptions {
  OutputMode outputMode = OutputMode::Int;
  std::string name{};
};

/// The id of a number is how many of the ascending `binBoundaries` it has reached.
class Discretization final : public LayerOf<Discretization, detail::UnaryLayer> {
 public:
  explicit Discretization(std::vector<float> binBoundaries, const CategoryOptions& options = {});

  std::string className() const override { return "Discretization"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  std::vector<float> boundaries_;
  OutputMode mode_;
};

struct HashingOptions {
  ConfigValue maskValue{};           ///< A string or an integer that gets the id 0 to itself
  std::vector<std::int64_t> salt{};  ///< One number or two. With them the hash is SipHash, and otherwise FarmHash
  OutputMode outputMode = OutputMode::Int;
  std::string name{};
};

/// The id of a string or an integer is its hash modulo `numBins`.
class Hashing final : public LayerOf<Hashing, detail::UnaryLayer> {
 public:
  explicit Hashing(int numBins, const HashingOptions& options = {});

  std::string className() const override { return "Hashing"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  int numBins_;
  HashingOptions options_;
};

/// Hashes the combination of two or more inputs, each with one string or integer for each sample.
class HashedCrossing final : public LayerOf<HashedCrossing, detail::BuiltInLayer> {
 public:
  explicit HashedCrossing(int numBins, const CategoryOptions& options = {});

  using Layer::forward;
  std::string className() const override { return "HashedCrossing"; }
  Tensors forward(const Tensors& inputs, Context& context) const override;

 private:
  void describe(detail::Fields& fields) override;
  void checkInputs(const Shapes& inputs) const override;

  int numBins_;
  OutputMode mode_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
