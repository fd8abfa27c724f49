// Games for the tests of loading: one with states on the heap, which can be told to go wrong.
#include <quickwood/game.hpp>

namespace {

using quickwood::Action;

// One player picks 0 or 1 six times, and scores the sum.
class Picks {
 public:
  using State = std::vector<Action>;

  explicit Picks(quickwood::Parameters& parameters)
      : fault_(parameters.choice<std::string>("fault", {"none", "rule", "standard", "stuck",
                                                        "bytes", "blind", "symmetry", "players"})) {
    info_.num_actions = 2;
    info_.num_players = fault_ == "players" ? 0 : 1;
    info_.payoffs = quickwood::Payoffs::general;
    info_.discount = parameters.choice("patient", {true, false}) ? 1 : 0.5;
    if (fault_ != "blind") info_.observation = {{"", "int32", {2}, fault_ == "bytes" ? 2U : 8U}};
    if (fault_ == "symmetry") info_.symmetries = {{{0, 1}, {1, 1}}};
  }

  const quickwood::GameInfo& info() const { return info_; }
  State initial_state() const { return {}; }
  int current_player(const State&) const { return 0; }
  bool is_terminal(const State& state) const { return state.size() == 6; }
  void returns(const State& state, std::span<double> totals) const { totals[0] = score(state); }

  void legal_actions(const State& state, std::vector<Action>& actions) const {
    if (fault_ != "stuck" || state.size() < 3) actions = {0, 1};
  }

  void play(State& state, Action action) const {
    if (state.size() == 3 && fault_ == "rule") throw quickwood::GameError("a broken rule");
    if (state.size() == 3 && fault_ == "standard") throw std::out_of_range("off the board");
    state.push_back(action);
  }

  void observe(const State& state, std::span<std::byte* const> fields) const {
    const std::int32_t numbers[] = {static_cast<std::int32_t>(state.size()), score(state)};
    std::memcpy(fields[0], numbers, sizeof(numbers));
  }

 private:
  static std::int32_t score(const State& state) { return std::ranges::count(state, 1); }

  std::string fault_;
  quickwood::GameInfo info_;
};

const bool registered = quickwood::register_game<Picks>("picks");

}  // namespace
