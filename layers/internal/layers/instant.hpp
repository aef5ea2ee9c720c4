// A model's state changes at one instant: a Change replaces any number of its parts together, and a reader inside an
// Instant sees them all as they were when that began. A change never waits for a reader. A reader waits only while a
// change writes over values that no reader had, and otherwise for as long as it takes to copy pointers.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace lamina::detail {

/// One part of that state, such as a weight. Its values are immutable, so those who hold an old one are undisturbed.
class StatePart {
 public:
  using Value = std::shared_ptr<const void>;

  // These two answer for this thread's Instant, if that covers the part. To know that a value is current, read the
  // version first.
  Value value() const;
  std::uint64_t version() const;

  std::uint64_t latestVersion() const { return version_; }
  /// Supplies the value that it is deemed to have had from the start. That is no change, and undoes none.
  void setInitial(const Value& initial);

 private:
  friend class Instant;
  friend class Change;

  Value value_;
  std::atomic<std::uint64_t> version_;
  bool isBeingWritten_ = false;
};

using StatePartPtr = std::shared_ptr<StatePart>;
using StateParts = std::unordered_set<std::shared_ptr<const StatePart>>;

/// A handle to one that holds a T, or at first nothing.
template <class T>
class Versioned {
 public:
  std::shared_ptr<const T> get() const { return std::static_pointer_cast<const T>(part_->value()); }
  const StatePartPtr& part() const { return part_; }

 private:
  StatePartPtr part_ = std::make_shared<StatePart>();
};

/// While it lasts, this thread sees no change to these parts but its own.
class Instant {
 public:
  explicit Instant(const std::vector<StatePartPtr>& parts);
  Instant(const Instant&) = delete;
  Instant& operator=(const Instant&) = delete;
  ~Instant();

 private:
  friend class StatePart;
  friend class Change;

  struct Reading {
    StatePartPtr part;
    StatePart::Value value{};
    std::uint64_t version = 0;
  };

  /// Of this thread's, from the innermost out.
  static Instant*& innermost();
  static const Reading* find(const StatePart& part);
  template <class Visit>
  static void forEachReading(const StatePart& part, const Visit& visit);

  Instant* outer_;
  std::unordered_map<const StatePart*, Reading> readings_;
};

/// New values for some parts, which have no effect until they are committed.
class Change {
 public:
  /// What it gives may still be changed, up to the commit.
  template <class T>
  T& set(const Versioned<T>& target, std::type_identity_t<T> value) {
    const auto held = std::make_shared<T>(std::move(value));
    values_[target.part()] = held;
    return *held;
  }
  /// Null unless it was set.
  template <class T>
  const T* find(const Versioned<T>& target) const {
    const auto found = values_.find(target.part());
    return found != values_.end() ? static_cast<const T*>(found->second.get()) : nullptr;
  }

  void commit();
  /// For values that were computed from the old ones. Does nothing, and gives false, if another thread has changed one
  /// of these parts since this thread's Instant began.
  [[nodiscard]] bool commitUnlessOvertaken();
  /// The same, after letting go of the old values and calling `write`. If the new ones were set to copies of the old,
  /// that finds itself the only holder of all that no reader has, and may update it in place. It must not read these
  /// parts. If it throws, the values are committed as they are.
  [[nodiscard]] bool commitAfter(const std::function<void()>& write);

 private:
  using Values = std::unordered_map<StatePartPtr, StatePart::Value>;

  // The caller of these holds the lock.
  bool isBeingWritten() const;
  bool isOvertaken() const;
  /// Gives the old values, to be freed after the lock.
  Values publish();

  Values values_;
};

}  // namespace lamina::detail
