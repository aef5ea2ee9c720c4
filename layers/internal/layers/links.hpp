#pragma once

#include <lamina/core/shape.hpp>

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace lamina::detail {

struct Call;
class Parent;

/// A layer's weak links to its calls, to the calls that read it and to its model. Any thread may use them. Dead links
/// are dropped as new ones come, and of dead calls only the shapes remain, once for each run of calls that share them.
class Links {
 public:
  using Calls = std::vector<std::shared_ptr<Call>>;

  struct CallShapes {
    Shapes inputs;
    Shapes outputs;

    friend bool operator==(const CallShapes&, const CallShapes&) = default;
  };

  void addCall(const std::shared_ptr<Call>& call, CallShapes shapes);
  void addConsumer(const std::shared_ptr<Call>& call);
  void setParent(std::weak_ptr<Parent> parent);

  std::size_t callCount() const;

  /// Nothing if there were not that many calls.
  std::optional<CallShapes> shapesOf(std::size_t call) const;

  // Those that are alive.
  std::shared_ptr<Call> call(std::size_t number) const;
  Calls calls() const;
  Calls consumers() const;
  std::shared_ptr<Parent> parent() const;

  /// How many entries it keeps, of any kind.
  std::size_t size() const;

 private:
  struct Link {
    std::size_t number;
    std::weak_ptr<Call> call;
  };

  struct Run {
    std::size_t first;
    CallShapes shapes;
  };

  static void append(std::vector<Link>& links, Link link);
  Calls living(const std::vector<Link>& links) const;

  mutable std::mutex mutex_;
  std::size_t callCount_ = 0;
  std::vector<Run> runs_;
  std::vector<Link> calls_;
  std::vector<Link> consumers_;
  std::weak_ptr<Parent> parent_;
};

}  // namespace lamina::detail
