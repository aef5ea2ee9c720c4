// A sketch is a model that is wired as its file says, without inferring a shape or building a layer. So it can hold
// layers that cannot run, and is good only for being summarised.
#pragma once

#include <lamina/models/model.hpp>

#include "keras/dialects/saved_call.hpp"

#include <optional>
#include <vector>

namespace lamina::detail {

class Sketch {
 public:
  /// The shapes that a file records do not hold if its inputs are given others.
  explicit Sketch(bool trustsRecords) : trustsRecords_(trustsRecords) {}

  /// What the file says of the outputs of a layer's call, before any `note`.
  std::vector<TensorType> outputsOf(const Config& object) const;
  /// Adds what is known from a layer or a model's output that reads one of them. `reader` is the saved layer, if this
  /// is all that it ever reads.
  void note(std::vector<TensorType>& outputs, const Reference& read, const Config* reader) const;

  static Symbols link(const Layer& layer, const Symbols& inputs, const CallOptions& options,
                      const std::vector<TensorType>& outputs);

  /// `objects` are the saved forms of the `layers`.
  Model sequence(const std::optional<Symbol>& input, const Layers& layers, const std::vector<const Config*>& objects,
                 const ModelOptions& options) const;

 private:
  bool trustsRecords_;
};

}  // namespace lamina::detail
