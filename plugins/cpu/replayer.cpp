#include "plugins/cpu/replayer.h"

#include <algorithm>
#include <utility>

#include "plugins/cpu/recording.h"

namespace plumb::cpu {
namespace {

// The types and shapes of a run's inputs.
class Signature {
 public:
  Signature() = default;
  explicit Signature(const sdk::Run& run) {
    inputs_.reserve(run.inputs.size());
    for (const Tensor& input : run.inputs) inputs_.emplace_back(input.type(), input.shape());
  }

  [[nodiscard]] bool is_of(const sdk::Run& run) const {
    return std::ranges::equal(inputs_, run.inputs, [](const auto& known, const Tensor& input) {
      return known.first == input.type() && known.second == input.shape();
    });
  }

 private:
  std::vector<std::pair<ElementType, Shape>> inputs_;
};

class Replayer : public sdk::Executable {
 public:
  Replayer(sdk::Backend& backend, std::unique_ptr<sdk::Executable> program)
      : backend_(backend), program_(std::move(program)) {}

  void run(const sdk::Run& run) override {
    const std::scoped_lock lock(mutex_);
    if (recording_ && recorded_.is_of(run)) {
      streak_ = 0;
      if (replay(run)) return;
      wait_longer();
      return std::exchange(recording_, nullptr)->resume(*program_, run);
    }
    if (!last_.is_of(run)) {
      last_ = Signature(run);
      streak_ = 0;
    }
    // A run that fails takes with it the program's state, which a recording uses.
    auto earlier = std::move(recording_);
    if (streak_++ < patience_) {
      program_->run(run);
      recording_ = std::move(earlier);
      return;
    }
    earlier = nullptr;
    auto recording = std::make_unique<Recording>();
    if (!recording->record(*program_, run)) return wait_longer();
    recording_ = std::move(recording);
    recorded_ = last_;
  }

 private:
  bool replay(const sdk::Run& run) {
    const std::scoped_lock lock(backend_.mutex);
    backend_.start();
    bool suits = false;
    try {
      suits = recording_->replay(run);
    } catch (...) {
      backend_.abandon();
      throw;
    }
    backend_.finish();
    if (backend_.trace)
      backend_.trace(suits ? "run the recorded kernels" : "drop the recorded kernels");
    if (suits && patience_ > 1) --patience_;
    return suits;
  }

  // A model whose course depends on its data soon stops paying for recordings.
  void wait_longer() {
    constexpr std::int64_t longest = 1024;
    patience_ = std::min(4 * patience_, longest);
    streak_ = 0;
  }

  sdk::Backend& backend_;
  std::unique_ptr<sdk::Executable> program_;
  std::mutex mutex_;
  std::unique_ptr<Recording> recording_;
  Signature recorded_;
  Signature last_;
  std::int64_t streak_ = 0;    // Of runs with the last signature, node by node.
  std::int64_t patience_ = 1;  // The streak after which one is recorded.
};

}  // namespace

std::unique_ptr<sdk::Executable> with_replays(sdk::Backend& backend,
                                              std::unique_ptr<sdk::Executable> program) {
  return std::make_unique<Replayer>(backend, std::move(program));
}

}  // namespace plumb::cpu
