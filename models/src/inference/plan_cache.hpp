#pragma once

#include <lamina/models/cluster.hpp>

#include "inference/model_program.hpp"
#include "inference/restlessness.hpp"

#include <array>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>

namespace lamina::detail {

/// All that a plan depends on beside its premises.
struct PlanKey {
  Device* device = nullptr;
  std::uint64_t variant = 0;
  std::array<std::vector<TensorType>, 3> types{};  ///< Of the inputs, the targets and the sample weights
  std::vector<Dim> textLengths{};
  Rounding rounding{};
  std::int64_t decodingCapacity = 0;  ///< For generating text
  // The rest is for `fit` and `evaluate`.
  bool learns = false;
  std::vector<bool> trainable{};  ///< For each variable and its layer
  std::size_t layerCalls = 0;
  Cluster* cluster = nullptr;

  friend bool operator==(const PlanKey&, const PlanKey&) = default;
};

/// The plans that a model ran most recently. They share their weights and own no workspace, so it keeps many. Any
/// number of threads may use it, and none waits for a plan that it does not need.
class PlanCache {
 public:
  using Plan = std::shared_ptr<const ModelProgram>;
  /// Takes the weights that are to be inputs.
  using Maker = std::function<Plan(const StateParts& restless)>;

  /// Null unless there is one whose weights are all compiled in, and are those that this thread sees. It then has the
  /// weights of one instant.
  Plan findWithConstants(const PlanKey& key);
  /// Needs an Instant.
  Plan findOrMake(const PlanKey& key, const Maker& make);
  /// Drops the plans that have any of these as constants, which are about to change.
  void release(const StateParts& parts);

 private:
  struct Entry {
    PlanKey key;
    Plan plan;
    std::int64_t ownBytes;
    std::int64_t runs = 1;
  };
  using Entries = std::list<Entry>;
  using Changes = std::function<bool(const std::shared_ptr<const StatePart>&, std::uint64_t version)>;

  // The caller of these holds the mutex, and frees the `dropped` ones after it.
  Plan find(const PlanKey& key, bool allowsFeeds, Entries& dropped);
  void dropIf(const std::function<bool(const Entry&)>& isDropped, Entries& dropped);
  void dropChanged(const Changes& changes, Entries& dropped);
  void trim(Entries& dropped);

  std::mutex mutex_;
  Entries entries_;  // most recently used first
  Restlessness restlessness_;
  std::list<PlanKey> beingMade_;
  std::condition_variable made_;
};

PlanCache& inferencePlansOf(const Model& model);

}  // namespace lamina::detail
