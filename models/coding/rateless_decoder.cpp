#include "models/coding/rateless_decoder.hpp"

#include <numeric>

#include "sim/base/interruption.hpp"
#include "sim/core/arena.hpp"

namespace hearsay {
namespace {

/// The rows are sparse, so the number of pending symbols must stay this far from 0 and from a full window.
constexpr std::size_t kSparseMargin = 24;

}  // namespace

RatelessDecoder::RatelessDecoder(std::vector<RatelessCode> codes, BandSolver::Scratch& room)
    : codes_(std::move(codes)), room_(room), at_place_(codes_[0].places()) {
    constexpr std::size_t kMaxSpare = 12;  // each halves the probability that a sweep fails
    for (const RatelessCode& code : codes_) unknowns_ += code.symbols();
    next_attempt_ = unknowns_ + std::min(unknowns_ / 2000, kMaxSpare);
    ids_.reserve(unknowns_ + unknowns_ / 100 + kMaxSpare);
    symbols_.reserve(ids_.capacity() * codes_[0].symbol_bytes());
    prefer_large_pages(ids_.data(), ids_.capacity() * sizeof(std::uint64_t));
    prefer_large_pages(symbols_.data(), symbols_.capacity());
}

bool RatelessDecoder::add(std::uint64_t id, const std::uint8_t* symbol) {
    constexpr std::size_t kUnknownsPerPause = 20'000;  // of one symbol between attempts, which keeps their number small
    if (done()) return true;
    ids_.push_back(id);
    const std::size_t width = codes_[0].symbol_bytes();
    if (width == 1) {
        symbols_.push_back(*symbol);
    } else {
        symbols_.insert(symbols_.end(), symbol, symbol + width);
    }
    if (received() < next_attempt_) return false;
    for (const std::uint64_t uncounted : std::span(ids_).subspan(std::exchange(counted_, received())))
        ++at_place_[codes_[0].place(uncounted)];
    const std::size_t missing = shortfall();
    if (missing == 0) sources_ = solve();
    const std::size_t pause = unknowns_ / kUnknownsPerPause * (missing == 0 ? 2 * ++failures_ : 1);
    next_attempt_ = received() + std::max({missing, pause, std::size_t{1}});
    return done();
}

std::vector<RatelessDecoder::Front> RatelessDecoder::fronts() const {
    std::vector<Front> fronts;
    fronts.reserve(at_place_.size());
    std::size_t closed_before = 0;
    for (std::size_t place = 0; place < at_place_.size(); ++place) {
        std::size_t closed = 0;
        std::size_t open = 0;
        for (const RatelessCode& code : codes_) {
            const RatelessCode::Window window = code.window(place);
            closed += window.first_panel * RatelessCode::kPanel;
            open += window.symbols;
        }
        const std::size_t left = unknowns_ - closed;
        fronts.push_back(
            {closed - std::exchange(closed_before, closed), open < left ? open - kSparseMargin : open, left});
    }
    return fronts;
}

// Hall's condition: a symbol can serve only the unknowns in its window.
std::size_t RatelessDecoder::shortfall() const {
    const std::vector<Front> along = fronts();
    std::size_t missing = 0;
    std::size_t waiting = 0;
    for (std::size_t place = 0; place < along.size(); ++place) {
        const Front& front = along[place];
        const std::size_t needed = front.due > 0 ? front.due + kSparseMargin : 0;
        missing += needed - std::min(needed, waiting);
        waiting = std::min(std::max(waiting, needed) - front.due + at_place_[place], front.room);
    }
    return missing + (along.back().left - waiting);
}

// Each pending symbol costs time at every panel. So at each position, this omits those that no later gap needs.
std::vector<std::uint32_t> RatelessDecoder::worth_taking() const {
    constexpr std::size_t kMinWaiting = 96;
    constexpr std::size_t kSpare = 48;
    const std::vector<Front> along = fronts();
    std::vector<std::size_t> wanted(along.size(), along.back().left);
    for (std::size_t next = along.size() - 1; next > 0; --next)
        wanted[next - 1] = along[next].due + std::max(wanted[next], at_place_[next] + kMinWaiting) - at_place_[next];
    std::vector<std::uint32_t> taken = at_place_;
    std::size_t waiting = 0;
    for (std::size_t place = 0; place < along.size(); ++place) {
        waiting -= std::min(waiting, along[place].due);
        const std::size_t lacking = std::max(wanted[place] + kSpare, waiting) - waiting;
        taken[place] = static_cast<std::uint32_t>(std::min<std::size_t>(taken[place], lacking));
        waiting = std::min(waiting + taken[place], along[place].room);
    }
    return taken;
}

std::vector<Bytes> RatelessDecoder::solve() const {
    constexpr std::size_t kLookAhead = 16;
    const std::size_t width = codes_[0].symbol_bytes();
    std::vector<std::uint32_t> ends(at_place_.size());
    std::exclusive_scan(at_place_.begin(), at_place_.end(), ends.begin(), 0U);
    std::vector<std::uint32_t> order;
    order.reserve(received() + kLookAhead);
    prefer_large_pages(order.data(), order.capacity() * sizeof(std::uint32_t));
    order.resize(received() + kLookAhead);
    for (std::uint32_t number = 0; number < received(); ++number) order[ends[codes_[0].place(ids_[number])]++] = number;

    BandSolver solver(codes_, room_);
    const std::vector<std::uint32_t> taken = failures_ == 0 ? worth_taking() : at_place_;
    for (std::size_t place = 0; place < ends.size(); ++place) {
        check_interruption();
        if (!solver.move_to(place)) return {};
        for (std::size_t at = ends[place] - taken[place]; at < ends[place]; ++at) {
            __builtin_prefetch(&ids_[order[at + kLookAhead]]);
            __builtin_prefetch(&symbols_[order[at + kLookAhead] * width]);
            solver.enter(ids_[order[at]], &symbols_[order[at] * width]);
        }
    }
    return solver.solve();
}

}  // namespace hearsay
