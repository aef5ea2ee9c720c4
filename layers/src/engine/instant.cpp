#include "layers/instant.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <ranges>
#include <utility>

namespace lamina::detail {
namespace {

/// One for all the parts, since any two models may share a layer.
std::mutex& stateMutex() {
  static std::mutex mutex;
  return mutex;
}

std::condition_variable& writeEnded() {
  static std::condition_variable ended;
  return ended;
}

template <class Predicate>
std::unique_lock<std::mutex> lockStateUnless(const Predicate& isBeingWritten) {
  std::unique_lock lock(stateMutex());
  writeEnded().wait(lock, std::not_fn(isBeingWritten));
  return lock;
}

}  // namespace

Instant*& Instant::innermost() {
  static thread_local Instant* instant = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
  return instant;
}

Instant::Instant(const std::vector<StatePartPtr>& parts) : outer_(innermost()), readings_(parts.size()) {
  for (const StatePartPtr& part : parts) readings_.emplace(part.get(), Reading{part});
  const auto lock = lockStateUnless([&] { return std::ranges::any_of(parts, &StatePart::isBeingWritten_); });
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
  const auto lock = lockStateUnless([this] { return isBeingWritten_; });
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
  if (!value_ && !isBeingWritten_) value_ = initial;
}

bool Change::isBeingWritten() const {
  return std::ranges::any_of(std::views::keys(values_), &StatePart::isBeingWritten_);
}

bool Change::isOvertaken() const {
  return std::ranges::any_of(std::views::keys(values_), [](const StatePartPtr& part) {
    const Instant::Reading* reading = Instant::find(*part);
    return reading != nullptr && reading->value != part->value_;
  });
}

Change::Values Change::publish() {
  for (auto& [part, value] : values_) {
    part->value_.swap(value);
    ++part->version_;
    part->isBeingWritten_ = false;
    Instant::forEachReading(*part, [](Instant::Reading& reading) {
      reading.value = reading.part->value_;
      reading.version = reading.part->version_;
    });
  }
  return std::exchange(values_, {});
}

void Change::commit() {
  Values old;
  const auto lock = lockStateUnless([this] { return isBeingWritten(); });
  old = publish();
}

bool Change::commitUnlessOvertaken() {
  Values old;
  const auto lock = lockStateUnless([this] { return isBeingWritten(); });
  if (isOvertaken()) return false;
  old = publish();
  return true;
}

bool Change::commitAfter(const std::function<void()>& write) {
  {
    const auto lock = lockStateUnless([this] { return isBeingWritten(); });
    if (isOvertaken()) return false;
    for (const StatePartPtr& part : std::views::keys(values_)) {
      part->isBeingWritten_ = true;
      part->value_.reset();
      Instant::forEachReading(*part, [](Instant::Reading& reading) { reading.value.reset(); });
    }
  }
  const auto finish = [](Change* change) {
    const std::scoped_lock lock(stateMutex());
    change->publish();
    writeEnded().notify_all();
  };
  const std::unique_ptr<Change, decltype(finish)> whateverHappens(this, finish);
  write();
  return true;
}

}  // namespace lamina::detail
