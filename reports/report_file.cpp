#include "reports/report_file.h"

#include <algorithm>
#include <set>

#include "models/text_file.h"
#include "reports/json.h"
#include "reports/scanner.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void unreadable(const fs::path& path, std::string_view why) {
  fail<FileError>("cannot read {}: {}", path.string(), why);
}

}  // namespace

ReportFile::ReportFile(fs::path path) : path_(std::move(path)), mapped_(path_) {
  JsonScanner scanner(mapped_.bytes());
  try {
    scanner = JsonScanner(mapped_.bytes(), utf8_start(mapped_.bytes()));
    read_header(scanner);
  } catch (const FileError&) {
    throw;
  } catch (const Error& error) {
    refuse(scanner.offset(), error.what());
  }
}

void ReportFile::refuse(std::size_t offset, std::string_view why) const {
  const std::ptrdiff_t line = 1 + std::ranges::count(mapped_.bytes().substr(0, offset), '\n');
  unreadable(path_, text("line {}: {}", line, why));
}

// As we write them, the cases come last and need not be crossed. After `jq -S` they do not.
void ReportFile::read_header(JsonScanner& scanner) {
  std::set<std::string_view> awaited{"schema_version", "complete", "device", "run",
                                     "summary",        "timings",  "groups"};
  std::vector<std::string> members;
  const auto of_another_kind = [&] {
    scanner.expect_end();
    fail<NotAReport>("cannot read {}: it is not a report", path_.string());
  };
  if (scanner.peek() != '{') {
    scanner.value();
    of_another_kind();
  }
  scanner.expect('{');
  if (scanner.take('}')) of_another_kind();
  do {
    const std::string_view key = scanner.string();
    scanner.expect(':');
    if (key != "cases") {
      awaited.erase(key);
      members.push_back(text("\"{}\":{}", key, scanner.value()));
      continue;
    }
    cases_offset_ = scanner.offset();
    cases_last_ = awaited.empty();
    if (cases_last_) break;
    scanner.elements([&] { mapped_.release_behind(scanner.value().size()); });
  } while (scanner.take(','));
  if (!cases_last_) scanner.expect('}');
  if (awaited.contains("schema_version") && awaited.contains("device")) of_another_kind();
  try {
    report_ = report_from_json("{" + join(members, ",") + "}");
  } catch (const Error& error) {
    unreadable(path_, error.what());
  }
  if (cases_offset_ == 0) unreadable(path_, "it is not a report: it has no 'cases'");
}

CaseStream ReportFile::cases() const {
  return [this](const VisitStored& visit) {
    Cursor cursor(*this);
    while (cursor.next() != nullptr) cursor.pass_to(visit);
  };
}

ReportFile::Cursor::Cursor(const ReportFile& file)
    : file_(&file), mapped_(file.mapped_), offset_(file.cases_offset_) {}

const StoredCase* ReportFile::Cursor::next() {
  JsonScanner scanner(mapped_.bytes(), offset_);
  try {
    const bool first = offset_ == file_->cases_offset_;
    if (first) scanner.expect('[');
    if (scanner.take(']')) return finish(scanner);
    if (!first) scanner.expect(',');
    scanner.peek();
    current_.read(mapped_.bytes().substr(scanner.offset()));
  } catch (const Error& error) {
    file_->refuse(scanner.offset(), error.what());
  }
  offset_ = scanner.offset() + current_.json.size();
  seen_.add(current_.status);
  mapped_.release_behind(current_.json.size());
  return &current_;
}

void ReportFile::Cursor::pass_to(const VisitStored& visit) const try {
  visit(current_);
} catch (const DamagedCase& error) {
  file_->refuse(offset_ - current_.json.size(), error.what());
}

const StoredCase* ReportFile::Cursor::finish(JsonScanner& scanner) {
  while (scanner.take(',')) {
    scanner.string();
    scanner.expect(':');
    scanner.value();
  }
  scanner.expect('}');
  scanner.expect_end();
  if (seen_.counts != file_->report_.all.totals.counts) fail("its summary contradicts its cases");
  mapped_.release();
  return nullptr;
}

}  // namespace plumb
