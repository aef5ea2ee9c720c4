#pragma once

#include <lamina/models/hub.hpp>

#include "core/mirror.hpp"
#include "inference/plan_cache.hpp"

namespace lamina::detail {

/// A causal language model with the keys and values that it has computed for some texts. After its construction, it
/// compiles and allocates nothing.
class Decoder {
 public:
  /// A program that takes some steps of each text.
  class Stage {
   public:
    std::int64_t steps() const { return ids_.type().shape[1].value(); }
    /// What the next run takes as one of those. It takes the place of any token that had the position before.
    void set(std::int64_t text, std::int64_t step, std::int32_t id, std::int64_t position);
    void run();

   private:
    friend class Decoder;

    Stage(Device& device, PlanCache::Plan plan, Queue& queue);

    PlanCache::Plan plan_;
    Queue* queue_;
    Tensors weights_;  // those that are inputs
    Mirror ids_;
    Mirror positions_;
    std::optional<Mirror> scores_;
    Buffers sources_;
    std::unique_ptr<Binding> binding_;
  };

  /// For texts of up to `length` tokens, whose prompts have up to `promptLength`.
  Decoder(const Model& model, std::int64_t texts, std::int64_t length, std::int64_t promptLength,
          const hub::GenerateOptions& options);

  /// Gives nothing, and only remembers its tokens.
  Stage& reader() { return stages_.back(); }
  /// Takes one step, and scores the tokens that may follow it.
  Stage& scorer() { return stages_.front(); }
  std::span<const float> scoresOf(std::int64_t text);

 private:
  void bind(Stage& stage);

  Device* device_;
  std::vector<Stage> stages_;
  std::vector<Mirror> caches_;
  Buffer workspace_;
};

}  // namespace lamina::detail
