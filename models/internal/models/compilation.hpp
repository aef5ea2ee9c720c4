#pragma once

#include <lamina/models/model.hpp>

#include "layers/variable.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace lamina::detail {

struct StepCache;

/// What an optimizer remembers between steps. What is absent has its initial value.
struct OptimizerState {
  std::int64_t iterations = 0;
  std::map<VariablePtr, Tensors> slots{};
  Tensors shared{};
};

/// Where training keeps its plans, from the first on.
struct StepCacheSlot {
  std::once_flag isFilled;
  std::shared_ptr<StepCache> cache;
};

/// What `compile` gives a model.
struct Compilation {
  CompileOptions options{};    ///< With an optimizer
  std::string stateProblem{};  ///< Why the state in a file could not be taken over, which only training must report
  std::shared_ptr<StepCacheSlot> steps = std::make_shared<StepCacheSlot>();

  const Optimizer& optimizer() const { return options.optimizer.value(); }
};

/// Makes both the model's, at one instant. Without a `state`, it keeps the one that it has.
void setCompilation(const Model& model, Compilation compilation, std::optional<OptimizerState> state = {});

/// All that a model is trained from and saved with, for an Instant.
std::vector<StatePartPtr> wholeStateOf(const Model& model);

/// The outputs' names, with a number after one that repeats.
std::vector<std::string> distinctOutputNames(const Model& model);

/// The loss of each output, which may be none.
std::vector<Loss> lossesByOutput(const Model& model, const Losses& losses);

/// Throws ValueError for what lamina does not know, or what does not fit the model.
void checkCompileOptions(const Model& model, const CompileOptions& options);

/// How a file orders what an optimizer keeps for the weights.
enum class SlotOrder : std::uint8_t {
  Keras3,
  TfKeras,    ///< Since 2.11. As in Keras 3, but without what is unused or is not one weight's
  SlotBySlot  ///< Before that. Each kind of slot for all the weights, before the next kind
};

/// Where Keras keeps each of an optimizer's tensors, after the iteration count and the learning rate.
std::vector<Tensor*> inKerasOrder(OptimizerState& state, const Optimizer& optimizer, const Layer& layer,
                                  SlotOrder order = SlotOrder::Keras3);

}  // namespace lamina::detail
