#include "layers/links.hpp"

#include <algorithm>

namespace lamina::detail {

void Links::append(std::vector<Link>& links, Link link) {
  if (links.size() == links.capacity()) {
    std::erase_if(links, [](const Link& old) { return old.call.expired(); });
    links.reserve(2 * links.size());  // so that sweeping takes a constant time for each link
  }
  links.push_back(std::move(link));
}

void Links::addCall(const std::shared_ptr<Call>& call, CallShapes shapes) {
  const std::scoped_lock lock(mutex_);
  if (runs_.empty() || runs_.back().shapes != shapes) runs_.push_back({callCount_, std::move(shapes)});
  append(calls_, {callCount_++, call});
}

void Links::addConsumer(const std::shared_ptr<Call>& call) {
  const std::scoped_lock lock(mutex_);
  append(consumers_, {0, call});
}

void Links::setParent(std::weak_ptr<Parent> parent) {
  const std::scoped_lock lock(mutex_);
  parent_ = std::move(parent);
}

std::size_t Links::callCount() const {
  const std::scoped_lock lock(mutex_);
  return callCount_;
}

std::optional<Links::CallShapes> Links::shapesOf(std::size_t call) const {
  const std::scoped_lock lock(mutex_);
  if (call >= callCount_) return std::nullopt;
  return std::prev(std::ranges::upper_bound(runs_, call, {}, &Run::first))->shapes;
}

std::shared_ptr<Call> Links::call(std::size_t number) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::lower_bound(calls_, number, {}, &Link::number);
  return found != calls_.end() && found->number == number ? found->call.lock() : nullptr;
}

Links::Calls Links::living(const std::vector<Link>& links) const {
  Calls alive;
  const std::scoped_lock lock(mutex_);
  for (const Link& link : links) {
    if (std::shared_ptr<Call> call = link.call.lock()) alive.push_back(std::move(call));
  }
  return alive;
}

Links::Calls Links::calls() const { return living(calls_); }

Links::Calls Links::consumers() const { return living(consumers_); }

std::shared_ptr<Parent> Links::parent() const {
  const std::scoped_lock lock(mutex_);
  return parent_.lock();
}

std::size_t Links::size() const {
  const std::scoped_lock lock(mutex_);
  return runs_.size() + calls_.size() + consumers_.size();
}

}  // namespace lamina::detail
