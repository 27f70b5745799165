#include "conformance/runner/canary.h"

#include "conformance/runner/worker.h"

namespace plumb {
namespace {

// One break may be a device's bad luck.
constexpr int tries = 2;

}  // namespace

bool Canary::is_alive() {
  const std::scoped_lock lock(mutex_);
  return verdict_.empty();
}

void Canary::expect_alive() const {
  if (!verdict_.empty()) throw DeviceUnavailable(verdict_);
}

CaseResult Canary::watch(const CaseRef& ref, const std::function<CaseResult(const CaseRef&)>& run) {
  std::unique_lock lock(mutex_);
  expect_alive();
  lock.unlock();
  CaseResult result = run(ref);
  lock.lock();
  if (result.status == Status::passed && !ref.run && !ref.build &&
      (!passed_ || ref.elements < passed_->elements)) {
    passed_ = ref;
  }
  if (!passed_ || !broke(result)) return result;
  expect_alive();
  const CaseRef known = *passed_;
  lock.unlock();
  CaseResult again;
  for (int i = 0; i < tries; ++i) {
    try {
      again = run(known);
    } catch (const DeviceUnavailable&) {
      return result;  // The next case finds that out too.
    }
    if (!broke(again) || shows_damage(again)) return result;
  }
  lock.lock();
  expect_alive();
  verdict_ = text("the device no longer runs {}, which it had passed: {}", known.id, again.reason);
  return result;
}

}  // namespace plumb
