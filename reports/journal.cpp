#include "reports/journal.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <ranges>
#include <utility>

#include "models/error.h"
#include "models/output_file.h"
#include "reports/json.h"
#include "reports/scanner.h"

// The first line is a report without cases. Each further line holds the seconds that the run has
// taken so far, those that one case took, and that case.

namespace plumb {
namespace fs = std::filesystem;
namespace {

// A flush for each case would take longer than the case.
constexpr std::chrono::milliseconds sync_interval{200};

// A pipe or /dev/null has no place beside it.
fs::path journal_path(const fs::path& report) {
  return fs::is_other(report) ? fs::path() : fs::path(report.string() + ".journal");
}

}  // namespace

Journal::Journal(const fs::path& report_path, Report report, bool resume)
    : path_(journal_path(report_path)),
      file_(path_.empty() ? std::tmpfile() : std::fopen(path_.c_str(), "a+e"), std::fclose),
      header_(std::move(report)) {
  check(file_ != nullptr);
  const int file = fileno(file_.get());
  if (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail<FileError>("another run is writing {}", report_path.string());
  }
  if (resume && map().bytes().contains('\n')) {
    take_over_journal();
  } else if (resume && fs::is_regular_file(report_path)) {
    try {
      take_over_report(report_path);
    } catch (const Error&) {
      remove();
      throw;
    }
  } else {
    start(header_);
  }
  resumed_ = std::exchange(added_, {});
  keep_latest(resumed_);
  resumed_text_ = map();
  if (path_.empty()) return;
  syncer_ = std::jthread([this, file](const std::stop_token& stop) {
    sync_folder_of(path_);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, sync_interval, [&] { return stop.stop_requested(); })) {
      if (fdatasync(file) != 0) sync_error_ = errno;
    }
  });
}

// And sorts them.
void Journal::keep_latest(std::deque<Entry>& entries) {
  std::ranges::sort(entries);
  entries.erase(
      entries.begin(),
      std::ranges::unique(entries | std::views::reverse, {}, &Entry::position).begin().base());
}

void Journal::expect_same_run(const Report& found, const fs::path& source) const {
  std::string difference = mismatch(found, header_);
  if (const Shard& shard = found.run.shard; shard != header_.run.shard) {
    difference = text("shard {}/{}", shard.index, shard.count);
  }
  if (!difference.empty()) fail("cannot resume {}: it has {}", source.string(), difference);
}

void Journal::start(const Report& header) {
  check(ftruncate(fileno(file_.get()), 0) == 0);
  append(to_json(header) + '\n');
}

void Journal::take_over_journal() {
  MappedFile mapped = map();
  const std::string_view bytes = mapped.bytes();
  size_ = bytes.find('\n') + 1;
  Report found;
  try {
    found = report_from_json(bytes.substr(0, size_));
  } catch (const Error& error) {
    fail<FileError>("cannot resume {}: line 1: {}", path_.string(), error.what());
  }
  expect_same_run(found, path_);
  header_ = std::move(found);
  for (std::size_t end = 0; (end = bytes.find('\n', size_)) != std::string_view::npos;) {
    take_over_line(bytes.substr(size_, end - size_), size_);
    mapped.release_behind(end - size_);
    size_ = end + 1;
  }
  check(ftruncate(fileno(file_.get()), static_cast<off_t>(size_)) == 0);
}

// A power cut can leave zeros in place of any block. A case whose line is damaged runs again.
void Journal::take_over_line(std::string_view line, std::size_t offset) try {
  if (line.contains('\0')) return;
  JsonScanner scanner(line);
  const auto run_seconds = scanner.number<double>();
  const auto seconds = scanner.number<double>();
  scanner.peek();
  scratch_.read(line.substr(scanner.offset()));
  if (scratch_.status != Status::passed) std::ignore = scratch_.whole();
  added_.push_back({scratch_.position, offset + scanner.offset()});
  header_.run.seconds = std::max(header_.run.seconds, run_seconds);
  if (seconds > 0) header_.timings.add(scratch_.op, scratch_.id, seconds);
} catch (const Error&) {
  return;
}

void Journal::take_over_report(const fs::path& path) {
  const ReportFile file(path);
  expect_same_run(file.report(), path);
  header_.run = file.report().run;
  header_.timings = file.report().timings;
  start(header_);
  file.cases()([&](const StoredCase& stored) {
    constexpr std::string_view no_times = "0 0 ";
    added_.push_back({stored.position, size_ + no_times.size()});
    append(text("{}{}\n", no_times, json_line(stored)));
  });
}

const StoredCase* Journal::earlier(std::int64_t position, const std::string& id) {
  if (!resumed_text_ || next_resumed_ == resumed_.size()) return nullptr;
  const Entry& entry = resumed_[next_resumed_];
  if (entry.position > position) return nullptr;
  ++next_resumed_;
  scratch_.read(resumed_text_->bytes().substr(entry.offset));
  resumed_text_->release_behind(scratch_.json.size());
  if (entry.position != position || scratch_.id != valid_utf8(id)) {
    fail("cannot resume {}: the cases have changed, and {} is no longer in its place",
         path_.string(), scratch_.id);
  }
  return &scratch_;
}

void Journal::add(const CaseResult& result, double seconds) {
  errno = sync_error_;
  check(errno == 0);
  const std::string times = text("{:.3f} {:.6f} ", elapsed(), seconds);
  const Entry entry{result.position, size_ + times.size()};
  append(times + to_json(result) + '\n');
  added_.push_back(entry);
  header_.timings.add(result.op, result.id, seconds);
}

CaseStream Journal::finish(Report& report) {
  report.run.started = header_.run.started;
  report.run.seconds = elapsed();
  report.timings = header_.timings;
  // Only a case that was passed over in the listing can be left, or a failure to close.
  if (report.complete && next_resumed_ < resumed_.size() &&
      resumed_[next_resumed_].position != no_position) {
    fail("cannot resume {}: the cases have changed, and some that had run are no longer listed",
         path_.string());
  }
  for (; !resumed_.empty(); resumed_.pop_back()) added_.push_back(resumed_.back());
  keep_latest(added_);
  return [this, whole = map()](const VisitStored& visit) {
    MappedFile mapped = whole;
    StoredCase stored;
    for (const Entry& entry : added_) {
      stored.read(mapped.bytes().substr(entry.offset));
      visit(stored);
      mapped.release_behind(stored.json.size());
    }
  };
}

void Journal::remove() { unlink(path_.c_str()); }

void Journal::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fileno(file_.get()), bytes.data(), bytes.size());
    check(written > 0);
    bytes.remove_prefix(written);
    size_ += written;
  }
}

void Journal::check(bool done) const {
  if (done) return;
  fail<FileError>("cannot write {}: {}", path_.empty() ? "a temporary file" : path_.string(),
                  std::strerror(errno));
}

MappedFile Journal::map() const {
  return MappedFile(text("/proc/self/fd/{}", fileno(file_.get())));
}

double Journal::elapsed() const {
  return header_.run.seconds +
         std::chrono::duration<double>(std::chrono::steady_clock::now() - opened_).count();
}

}  // namespace plumb
