#include "conformance/model/layers.h"

#include <malloc.h>

#include "conformance/model/whole.h"
#include "models/error.h"

namespace plumb {
namespace {

constexpr std::int64_t most_elements_in_use = 4 << 20;
constexpr std::size_t most_failures_kept = 8;

}  // namespace

// One thread's work on one node.
class Layers::Turn {
 public:
  Turn(Layers& layers, std::size_t index) : layers_(layers), index_(index) { ++layers_.turns_; }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const std::scoped_lock lock(layers_.mutex_);
    --layers_.turns_;
    layers_.elements_in_use_ -= elements_;
    layers_.turn_ended_.notify_all();
  }

  Case take() {
    std::unique_lock lock(layers_.mutex_);
    const auto place = layers_.waiting_.insert(index_);
    layers_.turn_ended_.wait(lock, [&] {
      return place == layers_.waiting_.begin() && layers_.elements_in_use_ < most_elements_in_use;
    });
    layers_.waiting_.erase(place);
    layers_.turn_ended_.notify_all();
    Case layer = layers_.find(index_);
    elements_ = layer.operand_elements();  // A fair guess at the results too.
    layers_.elements_in_use_ += elements_;
    return layer;
  }

 private:
  Layers& layers_;
  std::size_t index_;
  std::int64_t elements_ = 0;
};

Layers::Layers(Case model) : whole_(std::move(model)), weights_(whole_.model.graph) {}

Case Layers::at(std::size_t index) {
  const std::scoped_lock lock(mutex_);
  return find(index);
}

Case Layers::find(std::size_t index) {
  if (const auto found = kept_.find(index); found != kept_.end()) return found->second;
  if (!walk_ || walk_->position() > index) walk_.emplace(whole_, reference::Options());
  // A node that is passed over may belong to a thread that is a moment late.
  const std::size_t near =
      index - std::min<std::size_t>(index, std::max<int>(turns_, core_count()));
  std::erase_if(kept_, [&](const auto& entry) {
    return entry.first < near && !failed_.contains(entry.first);
  });
  for (std::size_t next = std::max(walk_->position(), near); next <= index; ++next) {
    try {
      kept_[next] = walk_->part({&next, 1});
    } catch (const Error&) {
      if (next == index) throw;
    }
  }
  return kept_[index];
}

Trial Layers::sharing_weights(Trial trial) const {
  trial.weights = &weights_;
  return trial;
}

CaseResult Layers::judge_node(const Trial& trial, CaseRef ref, std::size_t index) {
  Turn turn(*this, index);
  ref.build = [&](std::uint64_t) { return turn.take(); };
  CaseResult result = sharing_weights(trial).run(ref);
  const std::scoped_lock lock(mutex_);
  if (is_failure(result.status) && failed_.size() < most_failures_kept) failed_.insert(index);
  return result;
}

CaseResult Layers::judge_model(const Trial& trial) try {
  {
    std::unique_lock lock(mutex_);
    turn_ended_.wait(lock, [&] { return turns_ == 0; });
    if (!failed_.empty()) {
      return {.status = Status::inconclusive, .reason = "it was not run, since nodes fail alone"};
    }
    walk_.reset();
    kept_.clear();
  }
  malloc_trim(0);
  return judge_whole(sharing_weights(trial), whole_);
} catch (const DeviceUnavailable&) {
  throw;
} catch (const FileError&) {
  throw;
} catch (const Error& error) {
  return {.status = Status::error, .reason = error.what()};
}

}  // namespace plumb
