#include "models/coding/rateless.hpp"

namespace hearsay {

std::vector<RatelessCode> RatelessCode::for_stream(std::span<const BlockShape> blocks, std::size_t symbol_bytes,
                                                   std::uint64_t seed) {
    constexpr std::size_t kWindowPanels = 15;  // with a symbol of one byte, a decoder's row is then two cache lines
    constexpr std::size_t kTermsInFours = 8;
    constexpr std::size_t kMinPlacesForRuns = 500;
    std::vector<RatelessCode> codes(blocks.size());
    std::size_t places = 1;
    for (std::size_t at = 0; at < blocks.size(); ++at) {
        const BlockShape& block = blocks[at];
        const auto share_of = [&](std::size_t whole) {
            return (whole * block.symbols + block.first_unknown - 1) / block.first_unknown;
        };
        RatelessCode& code = codes[at];
        code.symbols_ = block.symbols;
        code.symbol_bytes_ = symbol_bytes;
        code.window_panels_ = std::min(std::max<std::size_t>(share_of(kWindowPanels), 3), code.panels());
        code.terms_ = 4 * share_of(kTermsInFours);
        code.stream_seed_ = seed;
        code.seed_ = split_mix(seed + at);
        code.is_lone_symbol_ = blocks.size() == 1 && block.symbols == 1;
        places = std::max(places, code.panels());
    }
    std::pair<std::size_t, std::size_t> steps{1, 1};
    while (places >= kMinPlacesForRuns && steps.second < places) steps = {steps.second, steps.first + steps.second};
    for (RatelessCode& code : codes) {
        code.places_ = places;
        code.run_steps_ = steps;
    }
    return codes;
}

void RatelessCode::add_symbol(std::span<const std::uint8_t> source, std::uint64_t id, std::uint8_t* out) const {
    const Window taken = window(place(id));
    const std::uint8_t* first = &source[taken.first_panel * kPanel * symbol_bytes_];
    if (symbol_bytes_ == 1) {
        std::uint8_t sum = *out;
        for_each_term(id, taken.symbols, [&](std::size_t term) { sum ^= first[term]; });
        *out = sum;
    } else {
        for_each_term(id, taken.symbols,
                      [&](std::size_t term) { xor_bytes(out, first + term * symbol_bytes_, symbol_bytes_); });
    }
}

// Ids that are a Fibonacci number apart have adjacent positions, so this order sweeps once along the source.
void RatelessCode::add_run(std::span<const std::uint8_t> source, std::uint64_t first_id, std::uint8_t* out) const {
    const auto [step, length] = run_steps_;
    for (std::size_t done = 0, at = 0; done < length; ++done) {
        add_symbol(source, first_id + at, out + at * symbol_bytes_);
        at = at + step < length ? at + step : at + step - length;
    }
}

}  // namespace hearsay
