#include <lamina/core/error.hpp>
#include <lamina/models/cluster.hpp>

#include "core/system.hpp"

#include <algorithm>
#include <exception>
#include <string>

#ifdef LAMINA_MPI
#include <mpi.h>
#endif

namespace lamina {
namespace {

/// Asking MPI itself would start its daemon in every run that is alone.
bool hasPeers() {
  return std::ranges::any_of(std::initializer_list{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}, [](const char* name) {
    const std::string size = detail::environmentVariable(name);
    return !size.empty() && size != "1";
  });
}

#ifdef LAMINA_MPI
class MpiCluster final : public Cluster {
 public:
  MpiCluster() {
    MPI_Initialized(&wasInitialized_);
    int granted = 0;
    if (wasInitialized_ == 0) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  }
  MpiCluster(const MpiCluster&) = delete;
  MpiCluster& operator=(const MpiCluster&) = delete;

  // After an error the others may be waiting for this process. Ending without a farewell makes mpirun stop them.
  ~MpiCluster() override {
    if (wasInitialized_ == 0 && std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  int size() const override { return size_; }
  int rank() const override { return rank_; }

  void sum(std::span<float> values) override {
    while (!values.empty()) {
      const std::size_t count = std::min(values.size(), std::size_t{1} << 30U);  // MPI counts in an int
      MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(count), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      values = values.subspan(count);
    }
  }

 private:
  int wasInitialized_ = 0;
  int size_ = 1;
  int rank_ = 0;
};
#endif

}  // namespace

std::unique_ptr<Cluster> joinMpiJob() {
  if (!hasPeers()) return nullptr;
#ifdef LAMINA_MPI
  return std::make_unique<MpiCluster>();
#else
  throw ValueError("this lamina was built without MPI: configure it with -DLAMINA_MPI=ON");
#endif
}

}  // namespace lamina
