#include "search/search.hpp"

#include "search/tree_search.hpp"

namespace quickwood {
namespace {

bool fits_compact(const Setup& setup) {
  const GameInfo& info = setup.game.info();
  return setup.scoring.rivals && setup.scoring.bounded() && !info.step_rewards &&
         info.discount == 1 && info.num_actions <= Compact::kMaxActions &&
         !setup.game.has_chance() && !setup.game.stores_states();
}

}  // namespace

std::unique_ptr<Search> make_search(const Setup& setup, std::size_t memory) {
  return std::visit(
      [&]<class Rule>(const Rule& rule) -> std::unique_ptr<Search> {
        if (fits_compact(setup)) {
          return std::make_unique<TreeSearch<Compact, Rule>>(setup, rule, memory);
        }
        return std::make_unique<TreeSearch<General, Rule>>(setup, rule, memory);
      },
      setup.rule);
}

}  // namespace quickwood
