#include "tools/conformance/browser_testing.h"
#include "tools/conformance/nightly_testing.h"

namespace plumb {
namespace {

using testing::HasSubstr;
using testing::Not;

class Pages : public Nights {
 protected:
  void SetUp() override {
    try {
      browser = std::make_unique<Browser>();
    } catch (const Unsupported& absent) {
      GTEST_SKIP() << absent.what();
    }
  }

  void TearDown() override {
    if (browser) {
      EXPECT_THAT(browser->troubles, testing::IsEmpty());
    }
  }

  void tab_to(const std::string& selector) {
    for (int presses = 0; presses < 60; ++presses) {
      browser->press("Tab");
      if (browser->evaluate(text("document.activeElement.matches('{}')", selector))) return;
    }
    FAIL() << "the keyboard does not reach " << selector;
  }

  void expect_search_to_narrow() {
    for (const char key : std::string_view("/relu")) browser->press({key});
    EXPECT_THAT(browser->text_of("#matrix"),
                testing::AllOf(HasSubstr("Relu"), Not(HasSubstr("Conv"))));
    EXPECT_EQ(browser->text_of("#groups"), "None.");
    browser->press("Escape");
    tab_to("#matrix button.bad");
    browser->press("Enter");
    EXPECT_THAT(browser->text_of("#matrix"), Not(HasSubstr("Relu")));
    EXPECT_THAT(browser->text_of("#failures"), HasSubstr(id(3, 6)));
  }

  void expect_replay_to_copy() {
    tab_to("#groups .replay button");
    browser->press("Enter");
    browser->evaluate("0");
    browser->press("/");
    browser->press("Escape");
    browser->call("Input.dispatchKeyEvent", {{"type", "keyDown"}, {"commands", {"paste"}}});
    const std::string command = browser->evaluate("document.activeElement.value");
    EXPECT_EQ(shell(command + " --report report.json"), 1) << command;
    EXPECT_EQ(count("failed"), 1);
  }

  void expect_both_schemes() {
    for (const bool dark : {false, true}) {
      const nlohmann::json feature{{"name", "prefers-color-scheme"},
                                   {"value", dark ? "dark" : "light"}};
      browser->call("Emulation.setEmulatedMedia", {{"features", nlohmann::json::array({feature})}});
      EXPECT_EQ(browser->evaluate(
                    "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128"),
                dark);
      // WCAG's least contrast for text.
      EXPECT_GE(browser
                    ->evaluate(R"({
        const light = colour => colour.match(/\d+/g).slice(0, 3).reduce((sum, part, i) =>
          sum + [0.2126, 0.7152, 0.0722][i] * ((part / 255 + 0.055) / 1.055) ** 2.4, 0.05);
        const ground = element => {
          const colour = getComputedStyle(element).backgroundColor;
          return colour.startsWith('rgba') ? ground(element.parentElement) : colour;
        };
        return Math.min(...[...document.querySelectorAll('body *')].map(element =>
          Math.exp(Math.abs(Math.log(light(getComputedStyle(element).color) / light(ground(element)))))));
      })")
                    .get<double>(),
                4.5);
    }
  }

  std::unique_ptr<Browser> browser;
};

TEST_F(Pages, TheDashboardLeadsFromAChangeToItsReplayByKeyboard) {
  night("nights/a/1.json", 1, device(""));
  night("nights/a/2.json", 2, device("skip last channel"));
  night("nights/b/1.json", 1, "--device REFERENCE --filter Relu --level smoke");
  write_file(folder / "nights/other.json", R"({"not": "a report"})");
  ASSERT_EQ(shell("conformance dashboard nights"), 0) << err;
  EXPECT_THAT(err, HasSubstr("left out: cannot read nights/other.json"));

  browser->open(folder / "nights/dashboard/index.html");
  const std::string first = browser->text_of("section");
  EXPECT_THAT(first, HasSubstr("✗ 3 regressions"));
  EXPECT_THAT(first, HasSubstr("No run since 2030-01-01"));
  EXPECT_THAT(browser->text_of("#matrix tbody tr"), HasSubstr("✗ f32 3"));
  EXPECT_EQ(browser->evaluate("document.querySelectorAll('.trend.failing path').length"), 1);
  EXPECT_GT(browser->evaluate("document.querySelectorAll('.heat .wrong').length"), 0);
  expect_both_schemes();
  expect_search_to_narrow();
  expect_replay_to_copy();

  browser->open(folder / "nights/dashboard/index.html");
  tab_to("nav a");
  browser->load([&] { browser->press("Enter"); });
  EXPECT_THAT(browser->text_of("section"), HasSubstr("✓ No unexpected failures"));
}

TEST_F(Pages, AFailureThatNobodyAcceptedIsNotGreenOnItsSecondNight) {
  for (const int day : {1, 2}) night(text("nights/{}.json", day), day, device("skip last channel"));
  ASSERT_EQ(shell("conformance dashboard nights"), 0) << err;
  browser->open(folder / "nights/dashboard/index.html");
  EXPECT_THAT(browser->text_of(".verdict.warn"), HasSubstr("No regressions, 3 older failures"));
}

TEST_F(Pages, NamesStayText) {
  ASSERT_EQ(conformance(hostile_run() + "--html page.html"), 1) << err;
  browser->open(folder / "page.html");
  EXPECT_EQ(browser->evaluate("document.querySelector('#failures code').textContent"), hostile);
  report["device"]["name"] = report["groups"][0]["title"] = text("</script>{}", hostile);
  write_file(folder / "nights/1.json", report.dump());
  ASSERT_EQ(shell("conformance dashboard nights --to site"), 0) << err;
  browser->open(folder / "site/index.html");
  EXPECT_THAT(browser->text_of("#groups summary"), HasSubstr("</script><img src=x"));
  EXPECT_EQ(browser->evaluate("document.images.length"), 0);
}

}  // namespace
}  // namespace plumb
