#include "reports/stored_case.h"

#include "reports/json.h"
#include "reports/scanner.h"

namespace plumb {
namespace {

void read_string(JsonScanner& scanner, std::string& words) {
  const std::string_view raw = scanner.string();
  if (raw.contains('\\')) {
    words = from_json_string({raw.data() - 1, raw.size() + 2});
  } else {
    words = raw;
  }
}

}  // namespace

void StoredCase::read(std::string_view source) {
  id.clear();
  op.clear();
  type.clear();
  opset = group = 0;
  elements = 0;
  bound_used.reset();
  position = no_position;
  known = timed = false;
  std::string_view status_name;
  JsonScanner scanner(source);
  scanner.members([&](std::string_view key) {
    if (key == "id") return read_string(scanner, id);
    if (key == "op") return read_string(scanner, op);
    if (key == "type") return read_string(scanner, type);
    if (key == "status") {
      status_name = scanner.string();
    } else if (key == "bound_used" && scanner.peek() != 'n') {
      bound_used = scanner.number<double>();
    } else if (key == "opset") {
      opset = scanner.number<int>();
    } else if (key == "position") {
      position = scanner.number<std::int64_t>();
    } else if (key == "elements") {
      elements = scanner.number<std::int64_t>();
    } else if (key == "group") {
      group = scanner.number<int>();
    } else if (key == "known") {
      known = !scanner.string().empty();
    } else {
      timed = timed || key == "speed";
      scanner.value();
    }
  });
  if (id.empty()) fail("a case has no id");
  status = status_named(status_name);
  json = source.substr(0, scanner.offset());
}

void visit_amended(const StoredCase& stored, const std::function<void(CaseResult&)>& amend,
                   const VisitStored& visit) {
  CaseResult result = stored.whole();
  amend(result);
  const std::string json = to_json(result);
  StoredCase amended;
  amended.read(json);
  visit(amended);
}

CaseStream with_failures_amended(CaseStream cases, std::function<void(CaseResult&)> amend) {
  return [cases = std::move(cases), amend = std::move(amend)](const VisitStored& visit) {
    cases([&](const StoredCase& stored) {
      is_failure(stored.status) ? visit_amended(stored, amend, visit) : visit(stored);
    });
  };
}

}  // namespace plumb
