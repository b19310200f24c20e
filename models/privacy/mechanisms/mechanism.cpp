#include "models/privacy/mechanisms/mechanism.hpp"

#include <fmt/format.h>

#include "sim/config/units.hpp"

namespace hearsay {

// Doubling comes first, since computing epsilon takes longer for more rounds.
std::size_t affordable_rounds(const std::function<double(std::size_t)>& epsilon_of, std::size_t most, double budget) {
    std::size_t paid = 0;
    std::size_t too_many = most + 1;
    while (paid + 1 < too_many) {
        const std::size_t tried = std::min(2 * paid + 1, (paid + too_many) / 2);
        if (epsilon_of(tried) <= budget) {
            paid = tried;
        } else {
            too_many = tried;
        }
    }
    return paid;
}

void note_paid_rounds(std::size_t paid, std::size_t wanted, NamedValues& analysis) {
    if (paid < wanted)
        analysis.note(
            fmt::format("The budget in `stop` allows {}, and each node halts there.", counted(paid, "round")));
}

}  // namespace hearsay
