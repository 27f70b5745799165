#include "conformance/runner/canary.h"

#include "conformance/runner/worker.h"

namespace plumb {
namespace {

constexpr int suspect_after = 3;

// One break may be a device's bad luck.
constexpr int tries = 2;

// An error, a crash or a hang. Wrong values show that the device is alive.
bool broke(const CaseResult& result) { return is_failure(result.status) && !result.stage.empty(); }

}  // namespace

void Canary::note(const CaseRef& ref, const CaseResult& result) {
  const std::scoped_lock lock(mutex_);
  if (result.status == Status::passed && !passed_ && !ref.run && !ref.build) passed_ = ref;
  if (result.status == Status::passed) breaks_in_a_row_ = 0;
  if (broke(result)) ++breaks_in_a_row_;
}

void Canary::check(const std::function<CaseResult(const CaseRef&)>& run) {
  const std::scoped_lock lock(mutex_);
  if (!verdict_.empty()) throw DeviceUnavailable(verdict_);
  if (!passed_ || breaks_in_a_row_ < suspect_after) return;
  breaks_in_a_row_ = 0;
  CaseResult result;
  for (int i = 0; i < tries; ++i) {
    result = run(*passed_);
    if (!broke(result)) return;
  }
  verdict_ =
      text("the device no longer runs {}, which it had passed: {}", passed_->id, result.reason);
  throw DeviceUnavailable(verdict_);
}

}  // namespace plumb
