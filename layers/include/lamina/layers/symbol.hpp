#pragma once

#include <lamina/core/tensor.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace lamina {

class Layer;

namespace detail {
struct Call;
struct LayerAccess;

/// What some releases of Keras do to the masks of a call.
struct MaskQuirks {
  bool ignoreMask = false;        ///< It computes as if there were no masks, but still passes them on
  bool clearsInputMasks = false;  ///< Layers that run later see its inputs without masks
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

 private:
  friend struct detail::Call;
  friend struct detail::LayerAccess;

  Symbol(std::shared_ptr<detail::Call> call, std::size_t index) : call_(std::move(call)), index_(index) {}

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
  detail::MaskQuirks quirks{};           ///< Set by lamina for a call from a file
};

/// For a call on Symbols, and for one on tensors.
using CallOptions = CallArguments<Symbol>;
using ForwardOptions = CallArguments<Tensor>;

}  // namespace lamina
