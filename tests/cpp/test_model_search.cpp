// The search in a learned model, on outputs that are drawn at random.
#include <algorithm>
#include <array>
#include <numeric>

#include "expect.hpp"
#include "search/model_search.hpp"

namespace quickwood::testing {
namespace {

constexpr std::size_t kTrees = 128;
constexpr std::uint32_t kSimulations = 40;

// Some moves pass the turn, some end the episode, and some actions are masked.
void draw(std::span<float> outputs, std::uint32_t num_actions, Random& random) {
  for (float& output : outputs) output = static_cast<float>(random.uniform());
  for (float& discount : outputs.subspan(kTrees, kTrees))
    discount = std::array{0.9F, 0.9F, -1.F, 0.F}[random.below(4)];
  for (std::size_t tree = 0; tree < kTrees && num_actions > 1; tree += 2)
    outputs[(3 * kTrees) + (tree * num_actions) + random.below(num_actions)] = -1e9F;
}

// Returns the visits.
std::vector<std::int64_t> search(const AnyRule& rule, std::uint32_t num_actions,
                                 std::size_t threads) {
  const std::size_t cells = kTrees * num_actions;
  const auto legal = std::make_unique<bool[]>(cells);
  std::fill_n(legal.get(), cells, true);
  std::vector<float> outputs((3 * kTrees) + cells);
  std::vector<std::int64_t> requests(2 * kTrees);
  const auto forest = make_model_search(
      rule,
      {kTrees, num_actions, kSimulations, 5, threads, 0, {legal.get(), cells}, outputs, requests});
  Random random;
  for (std::uint32_t round = 0; round <= kSimulations; ++round) {
    draw(outputs, num_actions, random);
    forest->advance();
    for (std::size_t tree = 0; tree < kTrees; ++tree) {
      const auto row = static_cast<std::size_t>(requests[tree]);
      expect(row % kTrees == tree && row / kTrees <= round);
      expect(requests[kTrees + tree] < num_actions);
    }
  }
  std::vector<std::int64_t> action(kTrees);
  std::vector<std::int64_t> visits(cells);
  std::vector<float> policy(cells);
  std::vector<float> q(cells);
  std::vector<float> value(kTrees);
  forest->report(0, {action, policy, visits, q, value});
  expect_near(std::reduce(policy.begin(), policy.end(), 0.0), kTrees, 1e-3);
  return visits;
}

TEST(a_model_search_asks_only_for_rows_that_exist_on_any_number_of_threads) {
  Puct::Constants siblings{1.25, 19652, 0, 1, 0.25, 0.3};
  siblings.transform = Puct::Transform::parent_and_siblings;
  for (const AnyRule& rule : {AnyRule(Puct(siblings)), {Gumbel({16, 1, 0.1, 50, true, true})}}) {
    for (const std::uint32_t num_actions : {1, 7, 70}) {
      const std::vector<std::int64_t> visits = search(rule, num_actions, 1);
      expect_equal(std::reduce(visits.begin(), visits.end()), kTrees * kSimulations);
      expect(visits == search(rule, num_actions, 2));
    }
  }
}

}  // namespace
}  // namespace quickwood::testing
