#include "conformance/runner/interrupt.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace plumb {
namespace {

std::atomic<int> caught;

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int number) { caught = number; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

int interruption() { return caught; }

}  // namespace plumb
