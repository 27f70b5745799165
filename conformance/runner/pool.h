#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "conformance/parallel.h"
#include "conformance/runner/worker.h"

namespace plumb {

// Workers for one device, started as they are needed and shared by the harness's threads.
class WorkerPool {
  struct Place {
    std::unique_ptr<Worker> worker;  // Null until it is needed.
    std::thread::id regular;         // The first thread to come.
    bool leased = false;
  };

 public:
  // One worker, for as long as this lives.
  class Lease {
   public:
    explicit Lease(WorkerPool& pool);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Worker* operator->() const { return place_.worker.get(); }

    // For a worker that can no longer be trusted. The next lease starts a fresh one.
    void retire() { place_.worker.reset(); }

   private:
    WorkerPool& pool_;
    Place& place_;
  };

  // Opens the device at once. It may ask for fewer workers.
  WorkerPool(DeviceSettings settings, Worker::Seconds timeout, int most_workers);

  [[nodiscard]] const Properties& description() const { return description_; }

  [[nodiscard]] bool checks_damage() const { return settings_.checks_damage; }

  // With no lease out. Ends every worker, and lets the next leases start ones of this kind.
  void renew(bool checks_damage);

  // With no lease out. Throws WorkerLost if the device crashes or hangs as it closes.
  void close();

 private:
  [[nodiscard]] std::unique_ptr<Worker> start_worker();
  Place& take_place();
  void give_back(Place& place);

  DeviceSettings settings_;
  Worker::Seconds timeout_;
  Properties description_;
  bool spin_ = false;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::string gone_;  // Why the device could not be opened again.
  std::vector<Place> places_;
};

}  // namespace plumb
