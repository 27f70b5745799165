// The text as a case id, and as a file of expectations.

#include "conformance/cases/spec.h"
#include "fuzz/target.h"
#include "reports/expectations_update.h"
#include "reports/testing.h"

namespace plumb::fuzz {
namespace {

constexpr std::string_view convolution =
    "Conv-22/X=f32:1x4x7+2x4x9/W=f32:6x2x3:const/group=2/pads=2_1/then=Relu/X=@0/fill=random+ints";

std::vector<std::string> seeds(const Folder&) {
  return {std::string(convolution),
          "Einsum-12/Inputs.0=f16:2x3:wide/Inputs.1=f16:3@1_-0.5_inf/equation=ij+j~i/fill=ints",
          "ConstantOfShape-21/input=i64:2:const@2_3/value=i8:1@-7/fill=ints",
          "Optional-15/type=sequence:f32/outputs=1/fill=ints",
          "StringNormalizer-10/X=string:2@a%20b_%/stopwords=a_b/fill=ints",
          std::string("\xEF\xBB\xBF# Known.\r\nConv-*/W=f32:[5-7]* failed,crashed A reason\r\n\r\n"
                      "Relu timed_out Another\r\nmy\\ folder error A third")};
}

bool run_id(std::string_view input) {
  if (input.contains('\0')) return false;  // No argument of a program does.
  CaseSpec spec;
  if (!accepts("is not a case id", [&] { spec = CaseSpec::parse(input); })) return false;
  const std::string id = spec.id();
  expect(CaseSpec::parse(id).id() == id, "the id changes each time that it is written: " + id);
  std::ignore = spec.type();
  return true;
}

bool run_expectations(std::string_view input) {
  Expectations old;
  if (!accepts("known.txt, line", [&] { old = {input, "known.txt"}; })) return false;
  std::vector<CaseResult> cases{
      {std::string(convolution), "Conv", Status::failed},
      {"Conv-11/X=f16:1x4x7/W=f16:6x4x3/fill=ints", "Conv", Status::passed},
      {"my folder", "Relu", Status::error}};
  // The input also names a test folder, which may hold any character.
  const std::string name(input.substr(0, std::min(input.find('\0'), 16UZ)));
  if (!name.empty()) cases.push_back({name, "Add", Status::crashed});
  const CaseStream stream = stream_of(cases);
  std::ignore = old.audit(stream);
  const Expectations updated(update_expectations(old, stream, [](const VisitId&) {}).contents, "");
  stream([&](const StoredCase& stored) {
    CaseResult result = stored.whole();
    updated.mark(result);
    expect(result.known.empty() != is_failure(result.status), "the update misses " + result.id);
  });
  return true;
}

bool run(std::string_view input, const Folder&) {
  const bool id = run_id(input);
  return run_expectations(input) || id;
}

}  // namespace

Target ids_target() { return {"ids", seeds, run}; }

}  // namespace plumb::fuzz
