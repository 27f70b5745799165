#include "conformance/shrink/shrinker.h"

#include <algorithm>

#include "conformance/cases/build.h"
#include "conformance/generators/generator.h"
#include "conformance/shrink/faults.h"
#include "conformance/shrink/laboratory.h"
#include "conformance/shrink/moves.h"
#include "models/testing.h"

namespace plumb {
namespace {

using Verdict = std::function<CaseResult(const CaseSpec&)>;

CaseResult wrong_if(bool wrong) {
  if (!wrong) return {.status = Status::passed};
  return {.status = Status::failed,
          .reason = "data set 0 (ints): 1 of 9 elements of output 0 is wrong",
          .examples = {{{0}, "1", "5", 0}}};
}

CaseResult judged(const std::string& id, const Verdict& verdict) {
  const CaseSpec spec = CaseSpec::parse(id);
  CaseResult result = verdict(spec);
  result.id = id;
  result.op = spec.operators();
  result.elements = input_elements(spec);
  return result;
}

Shrinker shrinker_with(const Verdict& verdict) {
  return {.vet = [](const std::string& id) { return validity_of(id, 0); },
          .run = [&](const std::string& id) { return judged(id, verdict); },
          .out_of_time = [] { return false; }};
}

Shrunk shrink(const std::string& id, const Verdict& verdict) {
  return shrinker_with(verdict).shrink(judged(id, verdict));
}

bool exceeds_one(const CaseSpec& spec, const char* name) {
  const auto found = spec.attributes.find(name);
  if (found == spec.attributes.end()) return false;
  const auto* list = std::get_if<Integers>(&found->second);
  return (list == nullptr ? std::get<std::int64_t>(found->second) : std::ranges::max(*list)) > 1;
}

constexpr const char* grouped =
    "Conv-22/X=f16:2x6x9x7+1x6x8x8/W=f16:9x2x3x2:const/B=f16:9/dilations=2_1/group=3/"
    "kernel_shape=3_2/pads=1_0_2_1/strides=2_2/fill=random+wide";

TEST(Shrinker, KeepsOnlyWhatTheFaultNeeds) {
  const auto needs = [](const char* name) {
    return shrink(grouped, [=](const CaseSpec& spec) { return wrong_if(exceeds_one(spec, name)); });
  };
  EXPECT_EQ(needs("strides").result.id, "Conv-22/X=f32:1x1x1/W=f32:1x1x1/strides=2/fill=ints");
  EXPECT_EQ(needs("group").result.id, "Conv-22/X=f32:1x2x1/W=f32:2x1x1/group=2/fill=ints");
}

TEST(Shrinker, DoesNotSlipToAnotherFailure) {
  const Shrunk shrunk = shrink(grouped, [](const CaseSpec& spec) {
    return spec.operands.size() < 3 ? CaseResult{.status = Status::crashed} : wrong_if(true);
  });
  EXPECT_EQ(shrunk.result.id, "Conv-22/X=f32:1x1x1/W=f32:1x1x1/B=f32:1/fill=ints");
}

TEST(Shrinker, FindsTheOneValueThatMatters) {
  const Shrunk shrunk = shrink("Relu-14/X=f16:256x256/fill=every", [](const CaseSpec& spec) {
    const Case test = build_case(spec, 0);
    return wrong_if(std::ranges::contains(test.data_sets[0].inputs[0].reals(), -1234.0));
  });
  EXPECT_EQ(shrunk.result.id, "Relu-14/X=f32:1@-1234/fill=ints");
}

TEST(Shrinker, TakesLongIntegersForData) {
  const Shrunk shrunk = shrink("Abs-13/X=i64:3x4/fill=random", [](const CaseSpec& spec) {
    const Tensor x = build_case(spec, 0).data_sets[0].inputs[0];
    const auto is_long = [](std::int64_t number) { return number > 3'000'000'000; };
    return wrong_if(x.type() == ElementType::i64 && std::ranges::any_of(x.integers(), is_long));
  });
  EXPECT_EQ(shrunk.result.elements, 1);
  EXPECT_LT(shrunk.trials, 40);
  EXPECT_TRUE(shrunk.proven.contains({Trait::Kind::type, "64-bit integers"}));
}

TEST(Shrinker, FindsTheLastVersionThatFails) {
  const Shrunk shrunk = shrink("Softmax-7/input=f32:2x3/fill=random",
                               [](const CaseSpec& spec) { return wrong_if(spec.opset < 13); });
  EXPECT_EQ(shrunk.result.id, "Softmax-11/input=f32:1x1/fill=ints");
  EXPECT_TRUE(shrunk.proven.contains({Trait::Kind::version, "an opset before 13"}));
}

TEST(Shrinker, KeepsAValueThatNoOtherDrawHas) {
  const std::string id = "Relu-14/X=f32:5x7/fill=ints+random";
  const double rare = build_case(CaseSpec::parse(id), 0).data_sets[1].inputs[0].reals()[20];
  const Shrunk shrunk = shrink(id, [&](const CaseSpec& spec) {
    const std::vector<DataSet> sets = build_case(spec, 0).data_sets;
    CaseResult result = wrong_if(std::ranges::contains(sets.back().inputs[0].reals(), rare));
    result.reason = text("data set {} (any): 1 of 9 elements is wrong", sets.size() - 1);
    return result;
  });
  EXPECT_EQ(shrunk.result.elements, 1) << shrunk.result.id;
}

TEST(Shrinker, DropsNodesAtBothEndsAndBetween) {
  const Shrunk shrunk = shrink(
      "Relu-14/X=f32:4x6/then=MatMul/A=@0/B=f32:6x5/then=Relu/X=@1/then=Add/A=@2/B=f32:5/"
      "then=Softmax/input=@3/fill=random",
      [](const CaseSpec& spec) {
        const std::string id = spec.id();
        return wrong_if(id.contains("MatMul") && id.contains("then=Add/A=@"));
      });
  EXPECT_EQ(shrunk.result.id, "MatMul-14/A=f32:1/B=f32:1/then=Add/A=@0/B=f32:1/fill=ints");
}

// On a device that gets everything wrong.
TEST(Shrinker, MakesEveryOperatorsCasesSmall) {
  Laboratory laboratory({});
  const Verdict always = [](const CaseSpec&) { return wrong_if(true); };
  const Shrinker shrinker{.vet = [&](const std::string& id) { return laboratory.vet(id); },
                          .run = [&](const std::string& id) { return judged(id, always); },
                          .out_of_time = [] { return false; }};
  std::vector<std::int64_t> sizes;
  std::vector<std::string> large;
  for (const Generator& generator : generators()) {
    // A loop without its count never ends, and the wait for that is long.
    if (generator.subgraph != nullptr) continue;
    std::vector<std::string> ids;
    Cases cases(generator.op, Level::smoke, [&](const CaseSpec& spec, std::string id) {
      if (ids.size() < 2 && input_elements(spec) < 2000) ids.push_back(std::move(id));
    });
    generator.generate(cases);
    for (const std::string& id : ids) {
      const Shrunk shrunk = shrinker.shrink(judged(id, always));
      EXPECT_TRUE(validity_of(shrunk.result.id, 0).valid) << id;
      sizes.push_back(shrunk.result.elements);
      if (sizes.back() > 64) large.push_back(shrunk.result.id);
    }
  }
  std::ranges::sort(sizes);
  EXPECT_LE(sizes.at(sizes.size() / 2), 4);
  EXPECT_LE(20 * large.size(), sizes.size()) << join(large, "\n");
}

// The titles of the faults, each with its count and the ids of its variants.
std::vector<std::string> faults_among(std::span<const std::string> ids, const Verdict& verdict) {
  Census census;
  for (const std::string& id : ids) add_to_census(judged(id, verdict), census);
  const Shrinker shrinker = shrinker_with(verdict);
  const Experiments experiments{std::bind_front(&Shrinker::shrink, shrinker),
                                std::bind_front(&Shrinker::without, shrinker)};
  std::vector<std::string> lines;
  for (const Fault& fault : find_faults(census, {}, experiments)) {
    lines.push_back(text("{} ({})", title_of(fault), fault.count()));
    for (const Fault& variant : fault.variants) lines.back() += " " + variant.example().id;
  }
  return lines;
}

TEST(Faults, TwoCausesInOneOperatorReadAsTwo) {
  std::vector<std::string> ids;
  for (const char* setting : {"strides=2", "strides=3/pads=1_1", "dilations=2/pads=0_2"}) {
    for (const char* type : {"f32", "f16"}) {
      ids.push_back(text("Conv-22/X={0}:1x2x9/W={0}:3x2x2/{1}/fill=ints", type, setting));
    }
  }
  const Verdict verdict = [](const CaseSpec& spec) {
    return wrong_if(exceeds_one(spec, "strides") || exceeds_one(spec, "dilations"));
  };
  EXPECT_THAT(faults_among(ids, verdict),
              testing::ElementsAre("Conv: wrong values with strides > 1 (4)",
                                   "Conv: wrong values with dilations > 1 (2)"));
}

TEST(Faults, ASecondCauseIsFoundAmongCasesThatAllHaveTheFirst) {
  const std::vector<std::string> ids{
      "Conv-22/X=f32:1x1x5/W=f32:1x1x2/strides=2/fill=ints",
      "Conv-22/X=f32:1x2x9/W=f32:3x2x2/dilations=2/strides=2/fill=ints"};
  const Verdict verdict = [](const CaseSpec& spec) {
    return wrong_if(exceeds_one(spec, "strides") || exceeds_one(spec, "dilations"));
  };
  EXPECT_THAT(faults_among(ids, verdict),
              testing::UnorderedElementsAre("Conv: wrong values with strides > 1 (1)",
                                            "Conv: wrong values with dilations > 1 (1)"));
}

TEST(Faults, AWrongShapeDoesNotAbsorbAStrayWrite) {
  const std::vector<std::string> ids{"Conv-22/X=f32:1x1x5/W=f32:1x1x2/strides=2/fill=ints",
                                     "Conv-22/X=f32:1x1x5/W=f32:1x1x2/B=f32:1/strides=2/fill=ints"};
  const Verdict verdict = [](const CaseSpec& spec) {
    if (!exceeds_one(spec, "strides")) return wrong_if(false);
    return CaseResult{
        .status = Status::failed,
        .reason = spec.operands.size() == 3
                      ? "data set 0 (ints): wrote up to 4 bytes past the end of output 0"
                      : "data set 0 (ints): output 0 has the shape [1], not [2]"};
  };
  EXPECT_THAT(faults_among(ids, verdict), testing::SizeIs(2));
}

TEST(Faults, OneCauseInSeveralOperatorsReadsAsOneAndShowsEach) {
  const std::vector<std::string> ids{"Abs-13/X=i64:3/fill=ints", "Neg-13/X=i64:2x2/fill=ints",
                                     "Transpose-25/data=i64:2x3/fill=ints"};
  const Verdict verdict = [](const CaseSpec& spec) {
    return wrong_if(spec.type() == ElementType::i64);
  };
  EXPECT_THAT(faults_among(ids, verdict),
              testing::ElementsAre("Abs, Neg, Transpose: wrong values with 64-bit integers (3) "
                                   "Neg-13/X=i64:1/fill=ints Transpose-25/data=i64:1/fill=ints"));
}

}  // namespace
}  // namespace plumb
