// Training on several processes or machines.
#pragma once

#include <lamina/core/public.h>

#include <memory>
#include <span>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// Processes that each call `fit` with the same model, data and options, and share out every batch.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual int size() const = 0;
  /// Which of them this is, from 0.
  virtual int rank() const = 0;
  /// Waits for all the others to call this too, and leaves each with the sum of everyone's values.
  virtual void sum(std::span<float> values) = 0;
};

/// The processes that `mpirun` started, or null if it did not start this one or started no other. It initialises MPI
/// unless the program has. Throws ValueError under `mpirun` if lamina was built without LAMINA_MPI.
std::unique_ptr<Cluster> joinMpiJob();

}  // namespace lamina
LAMINA_END_PUBLIC
