#include "backends/cpu/crew.hpp"

#include "base/system/denormals.hpp"
#include "base/system/waiting.hpp"

#include <algorithm>
#include <chrono>
#include <system_error>

namespace lamina::detail::cpu {

void Crew::Counter::add(std::int32_t amount) {
  value_ += amount;
  if (sleepers_ != 0) wakeAll(value_);
}

std::uint32_t Crew::Counter::awaitChange(std::uint32_t old) {
  // Long enough to span the small kernels between two large ones. Yielding lets a busy machine use the time.
  constexpr std::chrono::microseconds patience{250};
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    if (const std::uint32_t now = value_; now != old) return now;
    if (std::chrono::steady_clock::now() - start < patience) {
      std::this_thread::yield();
    } else {
      ++sleepers_;
      sleepWhile(value_, old);
      --sleepers_;
    }
  }
}

Crew::Crew(int helpers) : parts_(helpers + 1) {
  helpers_.reserve(helpers);
  try {
    for (int own = 1; own <= helpers; ++own) helpers_.emplace_back(&Crew::help, this, own);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the others take over the missing ones' parts
  }
}

Crew::~Crew() {
  isDismissed_ = true;
  turn_.add(2);
  for (std::thread& helper : helpers_) helper.join();
}

void Crew::run(const Job& job) {
  constexpr std::int64_t rangesPerPart = 16;  // enough for a fast thread to take over from a slow one
  const std::int64_t parts = std::ssize(parts_);
  job_ = job;
  rangeLength_ = std::max<std::int64_t>(1, job.count / (parts * rangesPerPart));
  for (std::int64_t index = 0; index < parts; ++index) {
    parts_[index].next.store(job.count * index / parts, std::memory_order_relaxed);
    parts_[index].end = job.count * (index + 1) / parts;
  }
  turn_.add(1);
  takeRanges(0);
  turn_.add(1);
  for (std::uint32_t busy = joined_.value(); busy != 0;) busy = joined_.awaitChange(busy);
}

void Crew::help(std::size_t own) {
  const FlushedDenormals flushed;
  for (std::uint32_t turn = 0; !isDismissed_; turn = turn_.awaitChange(turn)) {
    if (turn % 2 == 0) continue;
    // Either the caller sees that this thread has joined, or this thread sees that the job is over.
    joined_.add(1);
    if (turn_.value() == turn) takeRanges(own);
    joined_.add(-1);
  }
}

void Crew::takeRanges(std::size_t own) {
  for (std::size_t offset = 0; offset < parts_.size(); ++offset) {
    Part& part = parts_[(own + offset) % parts_.size()];
    while (part.next.load(std::memory_order_relaxed) < part.end) {
      const std::int64_t first = part.next.fetch_add(rangeLength_, std::memory_order_relaxed);
      if (first < part.end) job_.call(job_.work, first, std::min(first + rangeLength_, part.end));
    }
  }
}

}  // namespace lamina::detail::cpu
