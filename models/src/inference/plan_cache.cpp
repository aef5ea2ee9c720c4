#include "inference/plan_cache.hpp"

#include "models/model_graph.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

constexpr std::size_t fewestPlans = 8;
constexpr std::size_t mostPlans = 256;
/// Some plans have large constants of their own, such as a causal mask that is not part of an attention op.
constexpr std::int64_t mostOwnBytes = std::int64_t{256} << 20;

}  // namespace

PlanCache::Plan PlanCache::findWithConstants(const PlanKey& key) {
  Entries dropped;
  const std::scoped_lock lock(mutex_);
  return find(key, false, dropped);
}

PlanCache::Plan PlanCache::findOrMake(const PlanKey& key, const Maker& make) {
  Entries dropped;  // they last until the new plan has taken over the packed weights that did not change
  std::unique_lock lock(mutex_);
  made_.wait(lock, [&] { return std::ranges::count(beingMade_, key) == 0; });
  if (Plan plan = find(key, true, dropped)) return plan;
  dropChanged([](const auto& part, std::uint64_t version) { return part->latestVersion() != version; }, dropped);
  dropIf([](const Entry& entry) { return entry.plan->premises().areOutdated(); }, dropped);
  // Only constants are narrowed, and a result must not depend on how often its weights have changed.
  const StateParts restless =
      key.rounding.precision == ComputePrecision::Float32 ? restlessness_.parts() : StateParts();

  const auto endTurn = [&, turn = beingMade_.insert(beingMade_.end(), key)] {
    lock.lock();
    beingMade_.erase(turn);
    made_.notify_all();
  };
  lock.unlock();
  Plan plan;
  try {
    plan = make(restless);
  } catch (...) {
    endTurn();
    throw;
  }
  endTurn();
  entries_.push_front({key, plan, plan->program().ownBytes()});
  trim(dropped);
  return plan;
}

void PlanCache::release(const StateParts& parts) {
  Entries dropped;
  const std::scoped_lock lock(mutex_);
  dropChanged([&](const auto& part, std::uint64_t /*version*/) { return parts.contains(part); }, dropped);
}

PlanCache::Plan PlanCache::find(const PlanKey& key, bool allowsFeeds, Entries& dropped) {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.key == key && (allowsFeeds || entry.plan->feeds().empty()) && entry.plan->premises().hold();
  });
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  ++found->runs;
  Plan plan = found->plan;
  if (restlessness_.noteRun()) {
    dropIf([](const Entry& entry) { return std::ranges::any_of(entry.plan->feeds(), &WeightView::Feed::isOnDemand); },
           dropped);
  }
  return plan;
}

void PlanCache::dropIf(const std::function<bool(const Entry&)>& isDropped, Entries& dropped) {
  for (auto next = entries_.begin(); next != entries_.end();) {
    if (const auto entry = next++; isDropped(*entry)) dropped.splice(dropped.end(), entries_, entry);
  }
}

void PlanCache::dropChanged(const Changes& changes, Entries& dropped) {
  Restlessness::Lives lives;
  const auto ends = [&](const Entry& entry) {
    const std::vector<Premises::Constant>& constants = entry.plan->premises().constants();
    bool isChanged = false;
    for (const Premises::Constant& constant : constants) {
      const std::shared_ptr<const StatePart> part = constant.part.lock();
      if (!part || !changes(part, constant.version)) continue;
      isChanged = true;
      lives.changed.insert(part);
      lives.changedBytes += constant.bytes;
    }
    if (!isChanged) return false;
    ++lives.plans;
    lives.runs += entry.runs;
    lives.constants += std::ssize(constants);
    return true;
  };
  dropIf(ends, dropped);
  restlessness_.noteEnd(lives);
}

void PlanCache::trim(Entries& dropped) {
  std::size_t count = 0;
  std::int64_t bytes = 0;
  const auto isTooMuch = [&](const Entry& entry) {
    bytes += entry.ownBytes;
    return ++count > (bytes > mostOwnBytes ? fewestPlans : mostPlans);
  };
  dropIf(isTooMuch, dropped);
}

PlanCache& inferencePlansOf(const Model& model) {
  const std::scoped_lock lock(LayerAccess::state(model).mutex);
  std::shared_ptr<PlanCache>& plans = ModelGraph::of(model).inferencePlans();
  if (!plans) plans = std::make_shared<PlanCache>();
  return *plans;
}

}  // namespace lamina::detail
