#include "conformance/runner/worker.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "conformance/runner/checked_heap/checked_heap.h"
#include "conformance/runner/interrupt.h"
#include "conformance/runner/wire.h"
#include "models/files.h"

namespace plumb {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A short limit for cases should not cut off a driver that is slow to start.
constexpr Worker::Seconds least_open_timeout = 60s;

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// By exec: a fork would inherit threads that OpenMP or OpenCL may have started.
pid_t spawn(int socket, int memory, bool checks_heap) {
  // Above the numbers that they will take, so that neither move overwrites the other.
  const Descriptor high_socket(fcntl(socket, F_DUPFD_CLOEXEC, 10));
  const Descriptor high_memory(fcntl(memory, F_DUPFD_CLOEXEC, 10));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, high_socket.get(), worker_socket);
  posix_spawn_file_actions_adddup2(&actions, high_memory.get(), worker_memory);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // A reader of the harness's output must not have to wait for a worker.
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);

  // In a session of its own, Ctrl-C does not look like a crash, and one kill ends its children.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  sigset_t ignored_here;
  sigemptyset(&ignored_here);
  sigaddset(&ignored_here, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &ignored_here);

  static const std::string program = path_of_this_binary().parent_path() / "conformance";
  std::string name = program;
  std::string command(worker_command);
  const std::array<char*, 3> arguments{name.data(), command.data(), nullptr};
  // After the user's libraries, among which may be a sanitizer or a simulator.
  const char* preloaded = std::getenv("LD_PRELOAD");
  std::string preload =
      text("LD_PRELOAD={} {}", preloaded == nullptr ? "" : preloaded, checked_heap_library);
  std::vector<char*> environment;
  // Or oneTBB loads its libraries so that they bypass the checked heap.
  std::string plain_binding = "TBB_ENABLE_SANITIZERS=1";
  if (checks_heap) environment = {preload.data(), plain_binding.data()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!checks_heap || !std::string_view(*entry).starts_with("LD_PRELOAD="))
      environment.push_back(*entry);
  }
  environment.push_back(nullptr);
  pid_t process = 0;
  const int error = posix_spawn(&process, name.c_str(), &actions, &attributes, arguments.data(),
                                environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail<DeviceUnavailable>("cannot start {}: {}", program, std::strerror(error));
  return process;
}

WorkerLost crashed(int status) {
  return {Status::crashed, WIFEXITED(status) ? text("the device's process exited with status {}",
                                                    WEXITSTATUS(status))
                                             : text("the device's process died of signal {} ({})",
                                                    WTERMSIG(status), strsignal(WTERMSIG(status)))};
}

WorkerLost timed_out(Worker::Seconds timeout) {
  return {Status::timed_out, text("no answer within {} s", timeout.count())};
}

}  // namespace

Worker::Worker(const DeviceSettings& settings, Seconds timeout)
    : Worker(settings, timeout, socket_pair()) {}

Worker::Worker(const DeviceSettings& settings, Seconds timeout, SocketPair sockets)
    : timeout_(timeout),
      memory_(Descriptor(memfd_create("plumbline", MFD_CLOEXEC))),
      channel_(std::move(sockets.first)),
      // The far end closes here, so that the worker's death shows as the end of the stream.
      process_(spawn(Descriptor(std::move(sockets.second)).get(), memory_.descriptor(),
                     settings.checks_damage && !sanitized)) {
  Opened opened;
  try {
    opened = wire::decode<Opened>(
        exchange(wire::encode(settings), std::max(timeout, least_open_timeout)));
  } catch (const Error& error) {
    opened.error =
        text("cannot open {}: {}",
             settings.name.empty() ? "the plugins" : upper_case(settings.name), error.what());
  }
  if (!opened.error.empty()) {
    end();
    throw DeviceUnavailable(opened.error);
  }
  description_ = std::move(opened.description);
}

// A device gets a moment to close in order, for the sake of its caches and profilers.
Worker::~Worker() {
  ask_to_close();
  std::ignore = wait_for_end(2s);
  end();
}

void Worker::ask_to_close() { channel_.shut_down(); }

void Worker::await_close() {
  const bool ended = wait_for_end(timeout_);
  const int status = end();
  if (!ended) throw timed_out(timeout_);
  if (status != 0) throw crashed(status);
}

bool Worker::wait_for_end(Seconds timeout) const {
  const auto start = Clock::now();
  while (process_ != 0 && !has_ended()) {
    if (Clock::now() - start > timeout || interruption() != 0) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

std::byte* Worker::memory(std::size_t size) {
  memory_.reserve(size);
  return memory_.data();
}

JobReply Worker::perform(Job job) {
  reinterpret_cast<Progress*>(memory(job.memory_size))->stage = Stage::query;
  job.spin = channel_.spins;
  const std::string reply = exchange(wire::encode(std::move(job)), timeout_);
  try {
    auto answer = wire::decode<JobReply>(reply);
    spent_ = answer.spent;
    return answer;
  } catch (const Error&) {
    end();
    throw WorkerLost(Status::crashed, "the device's process sent a garbled message");
  }
}

Stage Worker::stage() const {
  const Stage stage = reinterpret_cast<const Progress*>(memory_.data())->stage;
  // A wild write may have hit it.
  return stage > Stage::release ? Stage::run : stage;
}

std::string Worker::exchange(std::string message, Seconds timeout) {
  const auto start = Clock::now();
  bool late = false;
  const auto keep_waiting = [&] {
    late = Clock::now() - start > timeout;
    return !late && interruption() == 0 && !has_ended();
  };
  if (channel_.send(std::move(message), keep_waiting)) {
    if (auto reply = channel_.receive(keep_waiting)) return std::move(*reply);
  }
  const int status = end();
  throw late ? timed_out(timeout) : crashed(status);
}

bool Worker::has_ended() const {
  siginfo_t info{};
  return waitid(P_PID, process_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// A process that is dying already keeps its own status.
int Worker::end() {
  int status = 0;
  if (process_ == 0) return status;
  kill(process_, SIGTERM);
  // A worker that is stuck in a driver cannot be killed, and its keeper would wait for ever.
  for (const auto start = Clock::now(); !has_ended() && Clock::now() - start < 5s;) {
    std::this_thread::sleep_for(200us);
  }
  kill(-process_, SIGKILL);
  waitpid(std::exchange(process_, 0), &status, 0);
  return status;
}

}  // namespace plumb
