#pragma once

#include <lamina/core/ops/elementwise.hpp>
#include <lamina/core/tensor.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace lamina::detail {
struct Call;
struct LayerAccess;
}  // namespace lamina::detail

LAMINA_BEGIN_PUBLIC
namespace lamina {

class Layer;

namespace detail {

/// What some releases of Keras do in a call, mostly to its masks.
struct CallQuirks {
  bool ignoreMask = false;        ///< It computes as if there were no masks, but still passes them on
  bool clearsInputMasks = false;  ///< Layers that run later see its inputs without masks
  bool attachesMasks = false;     ///< Layers that run later see its inputs with the masks that it names
  bool dropsMasks = false;        ///< The masks that come with its inputs are gone, and only those that it names count
  bool passesOwnMask = false;     ///< It passes on the masks that come with its inputs, not those that it names
  /// Of a recurrent layer's or attention's inputs. Keras walks the others by name, which orders the layers before it.
  std::uint8_t positionalInputs = 3;
  bool walksMasksFirst = false;  ///< As lamina 0.1.0 did, which ordered the layers in its files
  /// Set as a model is run inside another: for each input, the first that is the same tensor, and so has the same mask.
  std::vector<std::size_t> firstOfSame{};
};
}  // namespace detail

/// A tensor to come: an input, or one output of one call of a layer. It keeps alive all that it is computed from.
class Symbol {
 public:
  /// Its shape, with the batch axis, and its dtype.
  const TensorType& type() const;
  const Shape& shape() const { return type().shape; }
  DType dtype() const { return type().dtype; }
  /// The layer that computes it.
  Layer& layer() const;

  friend bool operator==(const Symbol&, const Symbol&) = default;

  // Arithmetic with another Symbol, a tensor or a number, which broadcasts. As in Keras, each is an op node of the
  // model, and drops any mask.
  friend Symbol operator+(const Symbol& left, const Symbol& right) { return combine("Add", left, right); }
  friend Symbol operator+(const Symbol& left, const Operand& right) { return combine("Add", left, right); }
  friend Symbol operator+(const Operand& left, const Symbol& right) { return combine("Add", left, right); }
  friend Symbol operator-(const Symbol& left, const Symbol& right) { return combine("Subtract", left, right); }
  friend Symbol operator-(const Symbol& left, const Operand& right) { return combine("Subtract", left, right); }
  friend Symbol operator-(const Operand& left, const Symbol& right) { return combine("Subtract", left, right); }
  friend Symbol operator*(const Symbol& left, const Symbol& right) { return combine("Multiply", left, right); }
  friend Symbol operator*(const Symbol& left, const Operand& right) { return combine("Multiply", left, right); }
  friend Symbol operator*(const Operand& left, const Symbol& right) { return combine("Multiply", left, right); }
  friend Symbol operator/(const Symbol& left, const Symbol& right) { return combine("TrueDivide", left, right); }
  friend Symbol operator/(const Symbol& left, const Operand& right) { return combine("TrueDivide", left, right); }
  friend Symbol operator/(const Operand& left, const Symbol& right) { return combine("TrueDivide", left, right); }
  friend Symbol operator-(const Symbol& x) { return negated(x); }

 private:
  static Symbol combine(std::string_view operation, const Symbol& left, const Symbol& right);
  static Symbol combine(std::string_view operation, const Symbol& left, const Operand& right);
  static Symbol combine(std::string_view operation, const Operand& left, const Symbol& right);
  static Symbol negated(const Symbol& x);

  friend struct detail::Call;
  friend struct detail::LayerAccess;

  Symbol(std::shared_ptr<detail::Call> call, std::size_t index) : call_(std::move(call)), index_(index) {}

  detail::Call& call() const;

  std::shared_ptr<detail::Call> call_;
  std::size_t index_;
};

using Symbols = std::vector<Symbol>;

/// What a call of a layer takes beside its inputs.
template <class Value>
struct CallArguments {
  std::optional<Value> mask{};  ///< Replaces the mask that comes with the first input
  std::vector<Value> initialState{};
  std::optional<bool> training{};        ///< Fixes the mode of this call, whatever mode the model runs in
  std::optional<Value> valueMask{};      ///< For attention: replaces the mask that comes with the second input
  std::optional<Value> attentionMask{};  ///< For multi-head attention: which values each query may see
  bool useCausalMask = false;            ///< For attention: no query sees a later value
  bool returnAttentionScores = false;    ///< For attention: gives the scores as a second output
  bool reverse = false;                  ///< For ReversibleEmbedding: from vectors to a score for each id
  detail::CallQuirks quirks{};           ///< Set by lamina for a call from a file
  /// For a layer or a model with several inputs: each that is set replaces the mask that comes with that input.
  std::vector<std::optional<Value>> inputMasks{};
  // For the layers in `hub`.
  std::optional<Value> paddingMask{};           ///< (batch, steps): which steps of the first input may be attended to
  std::optional<Value> encoderPaddingMask{};    ///< The same for a decoder's second input
  std::optional<Value> encoderAttentionMask{};  ///< Which steps of that input each of the first may see
  bool seesLaterSteps = false;                  ///< Takes a decoder's causal mask away
  int startIndex = 0;                           ///< The position of the first step
};

/// For a call on Symbols, and for one on tensors.
using CallOptions = CallArguments<Symbol>;
using ForwardOptions = CallArguments<Tensor>;

}  // namespace lamina
LAMINA_END_PUBLIC
