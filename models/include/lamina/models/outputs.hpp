// Getting at what a model computes.
#pragma once

#include <lamina/models/model.hpp>

#include <cstdint>
#include <string_view>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// As `Model::predict`, but gives the outputs of one layer's first call. A layer inside nested models has a path, such
/// as "encoder/conv", though its name will do if no other has it.
Tensors predictLayer(const Model& model, std::string_view layer, const Tensors& inputs,
                     const PredictOptions& options = {});

/// A class, by its position on the last axis, and what the model gave for it.
struct ClassScore {
  std::int64_t index = 0;
  float score = 0;
};

/// For each sample, its best `count` classes, the best first. `scores` has the shape (samples, classes), apart from
/// axes of size 1 between those.
std::vector<std::vector<ClassScore>> topClasses(const Tensor& scores, int count);

struct CtcDecodeOptions {
  int beamWidth = 0;                    ///< With 0 it takes each step's best class, and otherwise searches
  int blank = 0;                        ///< The class that stands for no label
  std::vector<std::int64_t> lengths{};  ///< How many steps of each sample count. By default all do
};

struct DecodedLabels {
  std::vector<std::int32_t> labels{};
  double logProbability = 0;  ///< Of the one path or, with a beam, of all that it found for these labels
};

/// For each sample, the most likely labels of a model that was trained with `losses::CTC`. The `logits` have the shape
/// (samples, steps, classes).
std::vector<DecodedLabels> ctcDecode(const Tensor& logits, const CtcDecodeOptions& options = {});

}  // namespace lamina
LAMINA_END_PUBLIC
