#pragma once

#include <lamina/models/model.hpp>

#include "core/workspace.hpp"
#include "layers/clash.hpp"
#include "layers/evaluation.hpp"
#include "layers/state.hpp"
#include "models/rounding.hpp"

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace lamina::detail {

class PlanCache;
struct Compilation;
struct HubOrigin;
struct OptimizerState;

/// How much work and stack a model takes to walk, with a nested model counted at each of its calls.
class ExpandedSize {
 public:
  static constexpr std::int64_t maxLayers = 1'000'000;
  static constexpr int maxDepth = 100;

  /// Counts one call. Throws ValueError past a limit, so do this before making the call.
  void add(const Layer& layer);
  std::int64_t layers() const { return layers_; }

 private:
  std::int64_t layers_ = 0;
  int depth_ = 0;
};

/// What the handles to one model share: its calls as a flat list, which every walk over the model follows.
class ModelGraph final : public Parent, public std::enable_shared_from_this<ModelGraph> {
 public:
  /// One output of one step.
  struct Value {
    std::size_t step;
    std::size_t output;
  };

  /// Sorts the steps in the order in which Keras would run them.
  using Turn = std::pair<std::int64_t, std::int64_t>;

  struct Step {
    LayerPtr layer;
    std::vector<Value> inputs;
    CallArguments<Value> arguments;
    std::vector<TensorType> outputs;
    Turn turn{};
  };

  struct StepCall;
  /// Stands in for making each call, to watch the steps or to go on past a failure.
  using Caller = std::function<MaskedTensors(const StepCall&)>;

  /// A step with its operands at hand.
  struct StepCall {
    const ModelGraph* graph;
    const Step* step;
    MaskedTensors operands;
    ForwardOptions options;
    bool training;

    MaskedTensors make(Evaluation& evaluation) const;
    /// For a nested model: leaves each of its own calls to the `caller`.
    MaskedTensors enter(const Caller& caller) const;
    std::vector<Provenance> origins() const;
  };

  /// What a functional model from a file has beside its inputs and outputs.
  struct Extras {
    Symbols measures{};  ///< Of AddLoss and AddMetric layers
    Layers order{};  ///< The file's, which is that of its weights. Without it, the order is worked out as Keras does
    // Lists and dictionaries with null for each input or output, if they are nested in each other.
    ConfigValue inputForm{};
    ConfigValue outputForm{};
  };

  /// Calls, in it or in a model inside it, that change the masks which other calls see.
  struct MaskLeaks {
    bool exist = false;
    bool areAsInKeras2 = false;  ///< In which few layers give their very input back

    void note(const Step& step);
  };

  /// Calls a layer on Symbols.
  using Connector = std::function<Symbols(const Layer&, const Symbols&)>;

  static ModelGraph& of(const Model& model) {
    LayerAccess::state(model);  // refuses a model that was moved from
    return *model.graph_;
  }

  static std::uint64_t numberOf(const Model& model) { return model.number_.value(); }

  static Model assemble(const Endpoints& inputs, const Endpoints& outputs, std::string name, const Extras& extras);

  ModelGraph(std::shared_ptr<LayerState> state, bool sequential);
  ModelGraph(const ModelGraph&) = delete;
  ModelGraph& operator=(const ModelGraph&) = delete;
  ~ModelGraph() override = default;

  /// Makes a functional model.
  void connect(const Endpoints& inputs, const Endpoints& outputs, const Extras& extras);
  /// Gives a Sequential model its input, and calls the layers that were waiting for one.
  void start(const Symbol& input);
  /// By default the layer is invoked.
  void append(const Layer& layer, const Connector& connect = {});

  bool isSequential() const { return sequential_; }
  /// False for a Sequential model that has no input yet.
  bool isWired() const { return !wiring_.steps.empty(); }

  /// The inputs' layers come first, and every other step stands after those that it reads.
  const std::vector<Step>& steps() const { return wiring_.steps; }
  const std::vector<Value>& outputValues() const { return wiring_.outputValues; }
  const Endpoints& inputs() const { return wiring_.inputs; }
  const Endpoints& outputs() const { return wiring_.outputs; }
  const ConfigValue& inputForm() const { return inputForm_; }
  const ConfigValue& outputForm() const { return outputForm_; }

  /// Whether it is an input that may be left out.
  bool isOptional(Value value) const;

  const MaskLeaks& maskLeaks() const { return maskLeaks_; }
  /// The numbers of the steps: as they stand, or in the order in which Keras runs them.
  std::vector<std::size_t> stepOrder(bool asKeras) const;

  /// A Sequential model's layers as they were added, in which one may repeat.
  const Layers& sequence() const { return sequence_; }
  Layer* find(std::string_view name) const;
  const ExpandedSize& size() const { return size_; }

  /// Throws ValueError if a call gave fewer outputs than it was wired with.
  static void checkOutputCount(const Step& step, const MaskedTensors& results);
  MaskedTensors run(Evaluation& evaluation, const Tensors& inputs, const Masks& masks, bool training,
                    const CallQuirks& quirks = {});
  MaskedTensors run(const Tensors& inputs, const Masks& masks, bool training, const Caller& caller,
                    const CallQuirks& quirks = {});
  /// Null until the model predicts.
  std::shared_ptr<PlanCache>& inferencePlans() { return inferencePlans_; }
  /// See `calibrationOf`.
  CalibrationPtr& calibration() { return calibration_; }
  Workspaces& workspaces() { return workspaces_; }
  /// These two hold nothing until the model is compiled.
  const Versioned<Compilation>& compilation() const { return compilation_; }
  const Versioned<OptimizerState>& optimizerState() const { return optimizerState_; }
  /// Held by the thread that trains the model, whose callbacks may do so too.
  std::recursive_mutex& trainingMutex() { return trainingMutex_; }
  std::shared_ptr<Model> model() override;

  std::shared_ptr<const HubOrigin> hubOrigin;  ///< Set, if at all, before the model is handed out

 private:
  struct Wiring {
    Endpoints inputs{Symbols()};
    Endpoints outputs{Symbols()};
    std::vector<Step> steps;
    std::vector<Value> outputValues;

    void chain(const Layer& layer, const Connector& connect = {});
  };

  void checkNameIsFree(const Layer& layer) const;
  void adopt(const LayerPtr& layer);
  void omitLeftOut(StepCall& call) const;

  std::shared_ptr<LayerState> state_;
  bool sequential_;
  Wiring wiring_;
  ConfigValue inputForm_;
  ConfigValue outputForm_;
  MaskLeaks maskLeaks_;
  ExpandedSize size_;
  Layers sequence_;
  std::map<std::string, LayerPtr, std::less<>> byName_;
  std::shared_ptr<PlanCache> inferencePlans_;
  CalibrationPtr calibration_;
  Workspaces workspaces_;
  Versioned<Compilation> compilation_;
  Versioned<OptimizerState> optimizerState_;
  std::recursive_mutex trainingMutex_;
};

}  // namespace lamina::detail
