#pragma once

#include "core/program.hpp"
#include "layers/evaluation.hpp"
#include "models/rounding.hpp"

#include <memory>
#include <optional>
#include <vector>

namespace lamina::detail {

/// A traced model's program, with what its layers have added to the inputs and the outputs. It is immutable.
class ModelProgram {
 public:
  /// A recurrent layer's, before a run and after it.
  struct State {
    std::size_t input;
    std::size_t output;
  };
  enum class StateUpdate : std::uint8_t {
    Beside,
    InPlace,  ///< Once nothing can fail any more
    AtOnce    ///< In place, and so without copying what stays the same
  };

  /// The states follow the `outputs`.
  ModelProgram(Device& device, Trace trace, const Evaluation& evaluation, Tensors outputs, const Rounding& rounding,
               StateUpdate update = StateUpdate::Beside);
  ModelProgram(const ModelProgram&) = delete;
  ModelProgram& operator=(const ModelProgram&) = delete;
  virtual ~ModelProgram() = default;

  const Program& program() const { return *program_; }
  const Premises& premises() const { return premises_; }
  const std::vector<WeightView::Feed>& feeds() const { return feeds_; }
  const std::vector<State>& states() const { return states_; }
  /// Two int64 values. Runs with the same ones draw the same random numbers.
  std::optional<std::size_t> keyInput() const { return keyInput_; }

  /// A place for each input, with the `data` first, and with the weights and the key filled in.
  Tensors inputsFor(Tensors data, std::int64_t seed, std::int64_t run) const;

 private:
  Premises premises_;
  std::vector<WeightView::Feed> feeds_;
  std::vector<State> states_;
  std::optional<std::size_t> keyInput_;
  std::shared_ptr<const Program> program_;
};

}  // namespace lamina::detail
