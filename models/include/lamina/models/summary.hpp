// What a model is made of, as data, as a table and as a graph.
#pragma once

#include <lamina/models/model.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct ModelSummary;

/// One output of a layer, on its way into another layer or out of the model.
struct Connection {
  std::string layer{};
  std::size_t output = 0;
  std::size_t input = 0;             ///< Its position among the operands of the call that takes it
  std::optional<TensorType> type{};  ///< Nothing if a layer before it cannot run
};

/// One of a model's inputs or outputs.
struct EndpointSummary {
  std::string name{};
  Connection source{};
};

/// One row of the table.
struct LayerSummary {
  std::string name{};
  std::string className{};
  std::string family{};                         ///< Such as "convolution", "pooling" or "model"
  Shapes outputShapes{};                        ///< Of its first call. Empty if they cannot be known
  std::optional<std::int64_t> params{};         ///< Nothing if its weights cannot be known
  std::optional<double> flops{};                ///< Of all its calls. See `ModelSummary::flops`
  std::vector<Connection> inbound{};            ///< Of all its calls
  bool hasProblem = false;                      ///< It cannot run, or a layer inside it cannot
  std::shared_ptr<const ModelSummary> model{};  ///< For a nested model, its first call
  std::string formula{};                        ///< What lamina makes of its code or trace, or else of bare weights
};

/// What `summarize` gives. A count is missing if it cannot be known.
struct ModelSummary {
  std::string name{};
  std::string className{};
  std::string savedBy{};  ///< Such as "Keras 3.15.1", if it comes from a file
  std::vector<EndpointSummary> inputs{};
  std::vector<EndpointSummary> outputs{};
  std::vector<LayerSummary> layers{};  ///< In Keras' order. Unlike in Keras, a Sequential model's input is the first

  std::optional<std::int64_t> totalParams{};
  std::optional<std::int64_t> trainableParams{};
  std::optional<std::int64_t> weightBytes{};

  /// The next two are for this many samples: 1, unless the model fixes it. They are unknown while another size is.
  std::int64_t batchSize = 1;
  /// Two for each multiply-add in the definitions of the matrix products and convolutions.
  std::optional<double> flops{};
  /// Of the outputs of all the layers together.
  std::optional<double> activationBytes{};

  std::vector<std::string> problems{};  ///< Why the model cannot run, each with the path of its layer
  std::vector<std::string> hints{};     ///< What to try, and what else to know
};

/// Needs no weights, and takes no memory for them.
ModelSummary summarize(const Model& model);

struct TableOptions {
  int width = 0;        ///< The most columns that a line may take. 0 means any
  bool expand = false;  ///< Lists the layers of nested models too
  bool color = false;   ///< With a terminal's escape codes
};

/// The layers and the totals, but not the problems and the hints.
std::string formatTable(const ModelSummary& summary, const TableOptions& options = {});

struct PlotOptions {
  bool expand = true;  ///< Draws the layers of a nested model, in a box
};

/// The graph in Graphviz's DOT language.
std::string formatDot(const ModelSummary& summary, const PlotOptions& options = {});

}  // namespace lamina
LAMINA_END_PUBLIC
