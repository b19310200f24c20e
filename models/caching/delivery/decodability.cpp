#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/dynamic_bitset.hpp>

#include "models/caching/delivery/delivery.hpp"
#include "sim/base/interruption.hpp"

namespace hearsay {
namespace {

using Indices = std::vector<std::uint32_t>;

/// The messages, the sums and all users' cached XORs, as equations among the packets that occur in them or are
/// demanded.
struct XorSystem {
    XorSystem(const Broadcast& sent, const Packets& packets, const Demands& demands) {
        for (const std::uint32_t file : demands) {
            if (first_of_file.try_emplace(file, terms.size()).second) {
                for (std::uint32_t packet = 0; packet < packets.count(); ++packet) terms.push_back({file, packet});
            }
        }
        for (const Xor& message : sent.messages) add_equation(message);
        for (const Broadcast::Sum& sum : sent.sums) add_equation(sum.terms);
        for (std::uint32_t user = 0; user < demands.size(); ++user) {
            first_coded.push_back(equations.size());
            for (const Xor& entry : packets.coded_at(user)) add_equation(entry);
        }
        first_coded.push_back(equations.size());
        equations_of.resize(terms.size());
        for (std::uint32_t equation = 0; equation < equations.size(); ++equation) {
            for (const std::uint32_t unknown : equations[equation]) equations_of[unknown].push_back(equation);
        }
    }

    std::uint32_t number_of(const Term& term) {
        if (const auto first = first_of_file.find(term.file); first != first_of_file.end())
            return first->second + term.packet;
        const auto [other, is_new] = of_other_files.try_emplace(term, terms.size());
        if (is_new) terms.push_back(term);
        return other->second;
    }

    /// A term that comes twice cancels.
    void add_equation(const Xor& sum) {
        Indices all;
        all.reserve(sum.size());
        for (const Term& term : sum) all.push_back(number_of(term));
        std::ranges::sort(all);
        Indices& odd = equations.emplace_back();
        odd.reserve(all.size());
        for (const std::uint32_t unknown : all) {
            if (!odd.empty() && odd.back() == unknown) {
                odd.pop_back();
            } else {
                odd.push_back(unknown);
            }
        }
    }

    std::vector<Term> terms;  ///< by unknown
    std::map<std::uint32_t, std::uint32_t> first_of_file;
    std::map<Term, std::uint32_t> of_other_files;
    std::vector<Indices> equations;
    std::vector<Indices> equations_of;     ///< by unknown
    std::vector<std::size_t> first_coded;  ///< by user, and then the end
};

/// One user's search.
class DecodingFinder {
public:
    DecodingFinder(const XorSystem& system, const Packets& packets, std::uint32_t user, std::uint32_t file)
        : system_(system),
          user_(user),
          first_wanted_(system.first_of_file.at(file)),
          end_wanted_(first_wanted_ + packets.count()),
          is_known_(system.terms.size()),
          unknowns_in_(system.equations.size()) {
        for (std::size_t at = 0; at < is_known_.size(); ++at)
            is_known_[at] = packets.holds(user, system.terms[at].packet) ? 1 : 0;
        for (std::uint32_t equation = 0; equation < unknowns_in_.size(); ++equation) {
            if (!has(equation)) continue;
            for (const std::uint32_t unknown : system.equations[equation])
                unknowns_in_[equation] += is_known_[unknown] == 0 ? 1 : 0;
            if (unknowns_in_[equation] == 1) solvable_.push_back(equation);
        }
    }

    /// Returns the first packet that cannot be found, if there is one.
    std::optional<std::uint32_t> search() {
        peel();
        for (std::uint32_t wanted = first_wanted_; wanted < end_wanted_; ++wanted) {
            if (is_known_[wanted] == 0) eliminate_around(wanted);
            if (is_known_[wanted] == 0) return wanted - first_wanted_;
        }
        return std::nullopt;
    }

    /// Keeps only the steps that are needed for the demanded file.
    [[nodiscard]] Decoding decoding() const {
        std::vector<bool> is_needed(is_known_.size());
        std::vector<const Found*> kept;
        for (auto step = found_.rbegin(); step != found_.rend(); ++step) {
            if (!is_wanted(step->unknown) && !is_needed[step->unknown]) continue;
            kept.push_back(&*step);
            for (const std::uint32_t equation : equations_of(*step)) {
                for (const std::uint32_t unknown : system_.equations[equation]) is_needed[unknown] = true;
            }
        }
        Decoding decoding;
        for (auto step = kept.rbegin(); step != kept.rend(); ++step)
            decoding.add_step(system_.terms[(*step)->unknown], equations_of(**step));
        const auto others_coded = static_cast<std::uint32_t>(system_.first_coded[user_] - system_.first_coded[0]);
        for (std::uint32_t& equation : decoding.equations)
            equation -= equation >= system_.first_coded[0] ? others_coded : 0;
        return decoding;
    }

private:
    struct Found {
        std::uint32_t unknown;
        std::size_t first;
        std::size_t count;
    };

    [[nodiscard]] bool has(std::uint32_t equation) const {
        return equation < system_.first_coded[0] ||
               (equation >= system_.first_coded[user_] && equation < system_.first_coded[user_ + 1]);
    }
    [[nodiscard]] bool is_wanted(std::uint32_t unknown) const {
        return unknown >= first_wanted_ && unknown < end_wanted_;
    }
    [[nodiscard]] std::span<const std::uint32_t> equations_of(const Found& step) const {
        return std::span(used_).subspan(step.first, step.count);
    }

    void learn(std::uint32_t unknown, std::span<const std::uint32_t> equations) {
        is_known_[unknown] = 1;
        found_.push_back({unknown, used_.size(), equations.size()});
        used_.insert(used_.end(), equations.begin(), equations.end());
    }

    /// Equations that are solvable from the start come first, so that a user needs few messages.
    void peel() {
        // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile
        for (std::size_t next = 0; next < solvable_.size(); ++next) {
            const std::uint32_t equation = solvable_[next];
            if (unknowns_in_[equation] != 1) continue;
            const std::uint32_t unknown =
                *std::ranges::find(system_.equations[equation], 0, [&](std::uint32_t each) { return is_known_[each]; });
            learn(unknown, std::span(&equation, 1));
            for (const std::uint32_t other : system_.equations_of[unknown]) {
                if (has(other) && --unknowns_in_[other] == 1) solvable_.push_back(other);
            }
        }
    }

    /// The unknowns and the equations that are linked to one unknown.
    struct Subsystem {
        Indices unknowns;
        std::map<std::uint32_t, std::size_t> column_of;
        Indices equations;
    };

    Subsystem subsystem_around(std::uint32_t start) {
        Subsystem subsystem{{start}, {{start, 0}}, {}};
        for (std::size_t next = 0; next < subsystem.unknowns.size(); ++next) {
            for (const std::uint32_t equation : system_.equations_of[subsystem.unknowns[next]]) {
                if (std::exchange(unknowns_in_[equation], 0) == 0) continue;
                subsystem.equations.push_back(equation);
                for (const std::uint32_t unknown : system_.equations[equation]) {
                    if (is_known_[unknown] == 0 &&
                        subsystem.column_of.try_emplace(unknown, subsystem.unknowns.size()).second)
                        subsystem.unknowns.push_back(unknown);
                }
            }
        }
        return subsystem;
    }

    /// A row has a bit for each unknown, and then for each equation that it is the sum of.
    void eliminate_around(std::uint32_t start) {
        constexpr double kMaxWork = 3e12;
        const Subsystem subsystem = subsystem_around(start);
        const std::size_t columns = subsystem.unknowns.size();
        const std::size_t rows = subsystem.equations.size();
        if (static_cast<double>(rows) * static_cast<double>(rows) * static_cast<double>(rows + columns) > kMaxWork) {
            throw InputError(
                fmt::format("user {} would have to solve {} equations in {} packets at once, which exceeds the limit: "
                            "use fewer packets",
                            user_, rows, columns));
        }
        std::vector<boost::dynamic_bitset<>> pivots(columns);
        const auto reduce = [&](boost::dynamic_bitset<>& row) {
            std::size_t lead = row.find_first();
            for (; lead < columns && !pivots[lead].empty(); lead = row.find_next(lead)) row ^= pivots[lead];
            return lead;
        };
        for (std::size_t at = 0; at < rows; ++at) {
            check_interruption();
            boost::dynamic_bitset<> row(columns + rows);
            for (const std::uint32_t unknown : system_.equations[subsystem.equations[at]]) {
                if (is_known_[unknown] == 0) row.set(subsystem.column_of.at(unknown));
            }
            if (const std::size_t lead = reduce(row.set(columns + at)); lead < columns) pivots[lead] = std::move(row);
        }
        for (std::size_t column = 0; column < columns; ++column) {
            if (!is_wanted(subsystem.unknowns[column])) continue;
            boost::dynamic_bitset<> row(columns + rows);
            Indices summed;
            for (std::size_t bit = reduce(row.set(column)); bit >= columns && bit < row.size();
                 bit = row.find_next(bit))
                summed.push_back(subsystem.equations[bit - columns]);
            if (!summed.empty()) learn(subsystem.unknowns[column], summed);
        }
    }

    const XorSystem& system_;
    std::uint32_t user_;
    std::uint32_t first_wanted_;
    std::size_t end_wanted_;
    std::vector<std::uint8_t> is_known_;
    Indices unknowns_in_;  ///< by equation; 0 if it is of no further use
    Indices solvable_;     ///< equations with only one unknown left
    std::vector<Found> found_;
    Indices used_;
};

}  // namespace

Delivery find_decodings(Broadcast sent, const Packets& packets, const Demands& demands) {
    const XorSystem system(sent, packets, demands);
    Delivery delivery{std::move(sent), {}};
    for (std::uint32_t user = 0; user < demands.size(); ++user) {
        check_interruption();
        DecodingFinder finder(system, packets, user, demands[user]);
        if (const std::optional<std::uint32_t> packet = finder.search()) {
            throw InputError(fmt::format(
                "user {} cannot decode packet {} of file {} under the demands {:.400}: no sum of the "
                "messages and its cache gives it. Correct the scheme; users, packets and files count from 0",
                user, *packet, demands[user], fmt::format("{}", demands)));
        }
        delivery.decodings.push_back(finder.decoding());
    }
    return delivery;
}

}  // namespace hearsay
