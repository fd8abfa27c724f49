#include "search/self_play.hpp"

#include <algorithm>
#include <utility>

namespace quickwood {

using namespace std::chrono_literals;

constexpr std::uint32_t kMaxEmptyGames = 100'000;  // in a row, which nothing can interrupt

// A game in progress.
class SelfPlay::Table {
 public:
  Table(const Setup& setup, std::uint64_t seed)
      : random(seed), recorder(setup.scoring), game_(setup.game), state_(game_), spare_(game_) {
    game_.start(state_.data());
  }
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table() { game_.release(state_.data()); }

  const void* state() const { return state_.data(); }
  bool is_live() const { return position.player >= 0; }

  // Each of these two goes on through chance, to the next decision if there is one.
  void begin() {
    advance({});
    roll();
  }
  void play(Action move) {
    advance({&move, 1});
    recorder.add_move(move, false, position);
    roll();
  }

  Random random;
  Position position;
  Recorder recorder;
  std::size_t searched_at = 0;   // the number of moves before the tree's root
  std::uint64_t generation = 0;  // of the evaluator that the tree began with

 private:
  void advance(std::span<const Action> moves) {
    game_.advance(state_.data(), moves, spare_.data(), position);
    game_.release(state_.data());
    std::swap(state_, spare_);
  }

  void roll() {
    for (std::uint32_t run = 0; position.player == kChance && run < kMaxChanceRun; ++run) {
      const Action outcome = position.draw(random);
      advance({&outcome, 1});
      recorder.add_move(outcome, true, position);
    }
  }

  const Game& game_;
  Slot state_;
  Slot spare_;
};

SelfPlay::SelfPlay(Forest& forest, const SelfPlayOptions& options)
    : forest_(forest), options_(options) {}

SelfPlay::~SelfPlay() = default;

Episodes SelfPlay::advance(Evaluator* evaluator, Watch& watch) {
  pause_at_ = std::chrono::steady_clock::now() + 100ms;
  if (!done())
    forest_.run(*this, std::min<std::uint64_t>(options_.games, forest_.capacity()), evaluator,
                watch);
  return std::exchange(finished_, {});
}

bool SelfPlay::pauses(const Watch& watch) const {
  return watch.timed() ? watch.halted() : std::chrono::steady_clock::now() >= pause_at_;
}

bool SelfPlay::next(std::size_t seat, Search& search, Stop halted_by, Workspace& workspace) {
  if (seat >= tables_.size()) tables_.resize(seat + 1);
  std::unique_ptr<Table>& table = tables_[seat];
  if (table && !take_turn(*table, search, halted_by)) table.reset();
  for (std::uint32_t dealt = 0; !table && started_ < options_.games; ++dealt) {
    if (dealt == kMaxEmptyGames) {
      throw GameError(text(dealt, " games in a row were over before any player could move"));
    }
    table = deal(search);
  }
  if (!table) return false;
  if (std::exchange(table->generation, forest_.generation()) != forest_.generation())
    search.clear();
  const std::span<const Action> moves = table->recorder.moves();
  const auto since = moves.subspan(std::exchange(table->searched_at, moves.size()));
  search.start(table->state(), options_.simulations, workspace, since);
  return true;
}

// Null if the game ends before its first decision. An opening that ends it is played again,
// shorter.
std::unique_ptr<SelfPlay::Table> SelfPlay::deal(Search& search) {
  Random seeds(forest_.seed_of(started_++));
  search.reset(seeds());
  const std::uint32_t most =
      std::min(options_.opening_moves, forest_.setup().game.info().max_moves);
  for (std::uint32_t length = seeds.below(most + 1ULL);; length = seeds.below(length)) {
    auto table = std::make_unique<Table>(forest_.setup(), seeds());
    try {
      table->begin();
      for (std::uint32_t i = 0; i < length && table->is_live(); ++i)
        table->play(table->position.draw(table->random));
    } catch (GameError& error) {
      error.prepend(table->recorder.moves());
      throw;
    }
    if (table->is_live()) return table;
    if (length == 0) {
      end(*table, {});
      return nullptr;
    }
  }
}

// Plays the move that the search found, and returns whether the game goes on. A game that is cut
// short is searched once more for what remains, unless it is zero-sum: endless play is a draw.
bool SelfPlay::take_turn(Table& table, Search& search, Stop halted_by) {
  const Game& game = forest_.setup().game;
  const bool explores = table.recorder.size() < options_.temperature_moves;
  const Analysis analysis = search.analyse(explores ? options_.temperature : 0, halted_by);
  const auto is_cut = [&] { return table.recorder.size() == game.info().max_moves; };
  if (is_cut()) {
    end(table, analysis.values);
    return false;
  }
  table.recorder.add_decision(game, table.state(), table.position, analysis);
  table.play(analysis.action);
  if (table.is_live() && !(is_cut() && game.info().payoffs == Payoffs::zero_sum)) return true;
  end(table, {});
  return false;
}

void SelfPlay::end(Table& table, std::span<const double> remainder) {
  finished_.append(table.recorder.finish(table.position, remainder, options_.search_value_weight));
  ++ended_;
}

}  // namespace quickwood
