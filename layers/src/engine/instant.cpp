#include "layers/instant.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace lamina::detail {
namespace {

/// One for all the parts, since any two models may share a layer.
std::mutex& stateMutex() {
  static std::mutex mutex;
  return mutex;
}

}  // namespace

Instant*& Instant::innermost() {
  static thread_local Instant* instant = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
  return instant;
}

Instant::Instant(const std::vector<StatePartPtr>& parts) : outer_(innermost()), readings_(parts.size()) {
  for (const StatePartPtr& part : parts) readings_.emplace(part.get(), Reading{part});
  const std::scoped_lock lock(stateMutex());
  for (auto& [part, reading] : readings_) {
    reading.value = part->value_;
    reading.version = part->version_;
  }
  innermost() = this;
}

Instant::~Instant() { innermost() = outer_; }

template <class Visit>
void Instant::forEachReading(const StatePart& part, const Visit& visit) {
  for (Instant* instant = innermost(); instant != nullptr; instant = instant->outer_) {
    if (const auto found = instant->readings_.find(&part); found != instant->readings_.end()) visit(found->second);
  }
}

const Instant::Reading* Instant::find(const StatePart& part) {
  const Reading* first = nullptr;
  forEachReading(part, [&](const Reading& reading) { first = first != nullptr ? first : &reading; });
  return first;
}

StatePart::Value StatePart::value() const {
  if (const Instant::Reading* reading = Instant::find(*this)) return reading->value;
  const std::scoped_lock lock(stateMutex());
  return value_;
}

std::uint64_t StatePart::version() const {
  const Instant::Reading* reading = Instant::find(*this);
  return reading != nullptr ? reading->version : latestVersion();
}

void StatePart::setInitial(const Value& initial) {
  Instant::forEachReading(*this, [&](Instant::Reading& reading) {
    if (!reading.value) reading.value = initial;
  });
  const std::scoped_lock lock(stateMutex());
  if (!value_) value_ = initial;
}

void Change::commit() { commit(true); }

bool Change::commitUnlessOvertaken() { return commit(false); }

bool Change::commit(bool mayOverwrite) {
  auto values = std::exchange(values_, {});  // ends up with the old ones, to free them after the lock
  const auto isOvertaken = [](const auto& entry) {
    const Instant::Reading* reading = Instant::find(*entry.first);
    return reading != nullptr && reading->value != entry.first->value_;
  };
  const std::scoped_lock lock(stateMutex());
  if (!mayOverwrite && std::ranges::any_of(values, isOvertaken)) return false;
  for (auto& [part, value] : values) {
    part->value_.swap(value);
    ++part->version_;
    Instant::forEachReading(*part, [](Instant::Reading& reading) {
      reading.value = reading.part->value_;
      reading.version = reading.part->version_;
    });
  }
  return true;
}

}  // namespace lamina::detail
