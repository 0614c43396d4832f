// Starts the processes of <ad/distributed.h> on MPI. Link your MPI library, and start the program with
// mpirun.
#pragma once

// MPI's own C++ interface would need another library.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#include <mpi.h>

#include "ad/detail/transport.h"
#include "ad/distributed.h"
#include "ad/error.h"

namespace ad::distributed {

// Make one at the start of `main`, before any tensor is on CUDA: it gives each rank of a machine its own GPU.
class Job final : detail::distributed::Transport {
 public:
  Job() {
    int is_started = 0;
    int threads = 0;
    MPI_Initialized(&is_started);
    owns_mpi_ = is_started == 0;
    if (owns_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threads);
    MPI_Query_thread(&threads);
    if (threads < MPI_THREAD_SERIALIZED)
      throw Error("Job: MPI must be started with MPI_THREAD_SERIALIZED or more");
    MPI_Comm_dup(MPI_COMM_WORLD, &all_);
    MPI_Comm_rank(all_, &rank);
    MPI_Comm_size(all_, &size);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_free(&machine);
    detail::distributed::join(*this);
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  ~Job() override {
    detail::distributed::leave();
    MPI_Comm_free(&all_);
    if (owns_mpi_) MPI_Finalize();
  }

 private:
  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): is_done completes the request
  void start(detail::distributed::Collective collective, const void* from, void* to, int count,
             DType dtype) override {
    using enum detail::distributed::Collective;
    MPI_Datatype type = dtype == kFloat64   ? MPI_DOUBLE
                        : dtype == kFloat32 ? MPI_FLOAT
                        : dtype == kInt64   ? MPI_INT64_T
                                            : MPI_INT32_T;
    if (collective == kAllReduce) MPI_Iallreduce(from, to, count, type, MPI_SUM, all_, &request_);
    if (collective == kAllGather) MPI_Iallgather(from, count, type, to, count, type, all_, &request_);
    if (collective == kReduceScatter)
      MPI_Ireduce_scatter_block(from, to, count, type, MPI_SUM, all_, &request_);
  }
  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

  bool is_done() override {
    int done = 0;
    MPI_Test(&request_, &done, MPI_STATUS_IGNORE);
    return done != 0;
  }

  void abort() override { MPI_Abort(all_, 1); }

  MPI_Comm all_ = MPI_COMM_NULL;
  MPI_Request request_ = MPI_REQUEST_NULL;
  bool owns_mpi_ = false;
};

}  // namespace ad::distributed
